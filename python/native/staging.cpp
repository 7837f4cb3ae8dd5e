#include "staging.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <iterator>

namespace frit::python {
namespace {

/// A copy lies as far from such a boundary as its original does.
constexpr uintptr_t kKeptAlignment = 64;

/// From the first byte that holds an element to the last.
std::span<std::byte> bytes_of(const frit_buffer_t& buffer) {
  int64_t first = 0;
  int64_t last = 0;
  for (int axis = 0; axis < buffer.rank; ++axis) {
    if (buffer.shape[axis] == 0) return {};
    (buffer.strides[axis] < 0 ? first : last) += (buffer.shape[axis] - 1) * buffer.strides[axis];
  }
  const int64_t bits = bits_of(static_cast<dtype>(buffer.dtype));
  auto* origin = static_cast<std::byte*>(buffer.data);
  return {origin - (CHAR_BIT - 1 - first * bits) / CHAR_BIT,
          origin + (CHAR_BIT - 1 + (last + 1) * bits) / CHAR_BIT};
}

}  // namespace

void Staging::add(frit_buffer_t& buffer, bool is_output) {
  const std::span<std::byte> bytes = bytes_of(buffer);
  if (!bytes.empty()) entries_.push_back({&buffer, is_output, bytes});
}

void Staging::upload() {
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return entry.on_host.data(); });
  for (auto first = entries_.begin(), next = first; first != entries_.end(); first = next) {
    const std::byte* end = first->on_host.data() + 1;
    for (; next != entries_.end() && next->on_host.data() < end; ++next) {
      end = std::max<const std::byte*>(end, next->on_host.data() + next->on_host.size());
    }
    place({first, next}, end);
  }
  for (const Entry& entry : entries_) {
    if (!entry.is_output) host_bytes(entry).copy_to(device_bytes(entry), queue_);
    const auto offset = static_cast<std::byte*>(entry.buffer->data) - entry.on_host.data();
    entry.buffer->data = entry.on_device + offset;
  }
}

void Staging::download() const {
  for (const Entry& entry : entries_) {
    if (!entry.is_output) continue;
    const frit_buffer_t& copy = *entry.buffer;
    const auto elements_at = [&](const engine& owner, void* data) {
      const auto rank = static_cast<size_t>(copy.rank);
      return tensor::wrap(owner, data, static_cast<dtype>(copy.dtype), std::span(copy.shape, rank),
                          std::span(copy.strides, rank));
    };
    std::byte* original =
        entry.on_host.data() + (static_cast<std::byte*>(copy.data) - entry.on_device);
    elements_at(device_, copy.data).copy_to(elements_at(engine("cpu"), original), queue_);
  }
}

void Staging::place(std::span<Entry> group, const std::byte* end) {
  const std::byte* begin = group.front().on_host.data();
  const auto lead = static_cast<int64_t>(reinterpret_cast<uintptr_t>(begin) % kKeptAlignment);
  blocks_.push_back(tensor(device_, dtype::u8, {lead + (end - begin)}));
  std::byte* copy = static_cast<std::byte*>(blocks_.back().data()) + lead;
  for (Entry& entry : group) entry.on_device = copy + (entry.on_host.data() - begin);
}

tensor Staging::host_bytes(const Entry& entry) {
  return tensor::wrap(engine("cpu"), entry.on_host.data(), dtype::u8, {std::ssize(entry.on_host)});
}

tensor Staging::device_bytes(const Entry& entry) const {
  return tensor::wrap(device_, entry.on_device, dtype::u8, {std::ssize(entry.on_host)});
}

}  // namespace frit::python
