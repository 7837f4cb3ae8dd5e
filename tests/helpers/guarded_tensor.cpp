#include "helpers/guarded_tensor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {
namespace {

/// Repeated, it is a large finite number in every type, so it shows in any result that it reaches.
constexpr int kMarker = 0x7B;

/// The offsets in row-major order. Each axis repeats those of the axes inside it.
std::vector<int64_t> element_offsets(std::span<const int64_t> shape,
                                     std::span<const int64_t> strides) {
  std::vector<int64_t> offsets{0};
  for (size_t axis = shape.size(); axis-- > 0;) {
    const size_t inner = offsets.size();
    const int64_t step = strides[axis];
    offsets.resize(inner * shape[axis]);
    for (size_t k = inner; k < offsets.size(); ++k) offsets[k] = offsets[k - inner] + step;
  }
  return offsets;
}

}  // namespace

GuardedTensor::GuardedTensor(DType dtype, std::vector<int64_t> shape, std::vector<int64_t> strides,
                             Guard guard)
    : dtype_(dtype),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      offsets_(element_offsets(shape_, strides_)) {
  const auto [begin, end] = byte_range(ref());
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(end - begin, page);
  const size_t total = usable + (2 * page);

  void* pages = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  invariant(pages != MAP_FAILED, "a test tensor cannot be mapped");
  mapping_ = {static_cast<std::byte*>(pages), total};
  accessible_ = mapping_.subspan(page, usable);
  const int status = mprotect(accessible_.data(), usable, PROT_READ | PROT_WRITE);
  invariant(status == 0, "a test tensor cannot be made writable");
  std::memset(accessible_.data(), kMarker, usable);
  data_ = guard == Guard::Before ? accessible_.data() - begin : accessible_.data() + usable - end;
}

GuardedTensor::~GuardedTensor() {
  munmap(mapping_.data(), mapping_.size());
}

void GuardedTensor::store(const reference::HostTensor& values) {
  invariant(values.dtype() == dtype_ && values.shape() == shape_, "test values do not fit");
  for (int64_t position = 0; position < values.element_count(); ++position) {
    values.get(position).store(data_, offsets_[position]);
  }
}

reference::HostTensor GuardedTensor::load() const {
  reference::HostTensor values(dtype_, shape_);
  for (int64_t position = 0; position < values.element_count(); ++position) {
    values.set(position, Scalar::load(dtype_, data_, offsets_[position]));
  }
  return values;
}

bool GuardedTensor::gaps_are_untouched() const {
  std::vector<unsigned char> copy(accessible_.size() + 1, kMarker);
  std::memcpy(copy.data(), accessible_.data(), accessible_.size());
  unsigned char* origin = copy.data() + (data_ - accessible_.data());
  const size_t size = byte_size(dtype_);
  const int bits = bit_width(dtype_);
  for (const int64_t offset : offsets_) {
    std::memset(origin + floor_div(offset * bits, 8), kMarker, size);
  }
  // The last byte is the marker, so all are if each equals the next.
  return std::memcmp(copy.data(), copy.data() + 1, accessible_.size()) == 0;
}

}  // namespace frit::impl::testing
