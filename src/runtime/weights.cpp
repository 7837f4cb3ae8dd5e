#include "runtime/weights.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "runtime/accelerator.hpp"
#include "runtime/run_error.hpp"
#include "support/arithmetic.hpp"
#include "support/checksum.hpp"
#include "support/interrupt.hpp"

namespace frit::impl {
namespace {

/// Looks at bytes in the memory of the host or of an accelerator.
class WeightReader {
 public:
  explicit WeightReader(Accelerator* holder)
      : queue_(holder == nullptr ? nullptr : holder->make_private_queue()) {}

  /// Equal buffers have equal keys, and most others do not.
  [[nodiscard]] std::pair<size_t, uint64_t> key_of(ByteSpan bytes) {
    constexpr size_t kSampledBytes = 1024;
    const ByteSpan start = on_host(bytes.first(std::min(bytes.size(), kSampledBytes)), first_);
    return {bytes.size(), checksum({&start, 1})};
  }

  /// Both have one size.
  [[nodiscard]] bool are_equal(ByteSpan a, ByteSpan b) {
    constexpr size_t kBytesAtOnce = 4 << 20;
    for (size_t done = 0; a.data() != b.data() && done < a.size(); done += kBytesAtOnce) {
      poll_interrupt();
      const size_t count = std::min(kBytesAtOnce, a.size() - done);
      if (std::memcmp(on_host(a.subspan(done, count), first_).data(),
                      on_host(b.subspan(done, count), second_).data(), count) != 0) {
        return false;
      }
    }
    return true;
  }

 private:
  ByteSpan on_host(ByteSpan bytes, std::vector<std::byte>& room) const {
    if (queue_ == nullptr || bytes.empty()) return bytes;
    room.resize(bytes.size());
    queue_->copy(room.data(), bytes.data(), std::ssize(bytes));
    return room;
  }

  std::unique_ptr<Queue> queue_;
  std::vector<std::byte> first_;
  std::vector<std::byte> second_;
};

}  // namespace

Weights allocate_weights(Device& device, std::span<const int64_t> sizes, std::string_view name) {
  int64_t total = 0;
  for (const int64_t size : sizes) total = checked_add(total, round_up(size, kMemoryAlignment));
  const auto block = std::make_shared<Memory>();
  if (total > 0) {
    *block = naming_lack_of_memory([&] { return device.allocate(total); }, [&] { return name; });
  }
  Weights weights;
  for (int64_t offset = 0; const int64_t size : sizes) {
    weights.push_back(share({block->get() + offset, static_cast<size_t>(size)}, block));
    offset += round_up(size, kMemoryAlignment);
  }
  return weights;
}

Weights copy_weights(Device& device, const Weights& weights, std::string_view name) {
  if (weights.empty()) return {};
  std::vector<int64_t> sizes;
  for (const SharedBytes& bytes : weights) sizes.push_back(std::ssize(*bytes));
  const Weights copies = allocate_weights(device, sizes, name);
  Accelerator* accelerator = device.accelerator();
  const auto queue = accelerator == nullptr ? nullptr : accelerator->make_private_queue();
  for (size_t position = 0; position < weights.size(); ++position) {
    std::byte* place = writable(copies[position]).data();
    if (queue && sizes[position] > 0) {
      queue->copy(place, weights[position]->data(), sizes[position]);
    } else {
      std::ranges::copy(*weights[position], place);
    }
  }
  return copies;
}

std::vector<size_t> share_equal(Weights& weights, const Weights& others, Accelerator* holder) {
  WeightReader reader(holder);
  std::multimap<std::pair<size_t, uint64_t>, SharedBytes> by_key;
  for (const SharedBytes& other : others) by_key.emplace(reader.key_of(*other), other);
  std::vector<size_t> rest;
  for (size_t position = 0; position < weights.size(); ++position) {
    SharedBytes& own = weights[position];
    const auto [first, end] = by_key.equal_range(reader.key_of(*own));
    const auto found = std::find_if(
        first, end, [&](const auto& entry) { return reader.are_equal(*own, *entry.second); });
    if (found == end) {
      rest.push_back(position);
    } else {
      own = found->second;
    }
  }
  return rest;
}

void share_equal_in_block(Weights& weights, const Weights& others, Device& device) {
  const std::vector<size_t> rest = share_equal(weights, others, device.accelerator());
  if (rest.size() == weights.size()) return;
  Weights moved;
  for (const size_t position : rest) moved.push_back(weights[position]);
  moved = copy_weights(device, moved, "the weights");
  for (size_t number = 0; const size_t position : rest) weights[position] = moved[number++];
}

}  // namespace frit::impl
