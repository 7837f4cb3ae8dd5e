#include "helpers/guarded_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {
namespace {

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
      offsets_(element_offsets(shape_, strides_)),
      pages_(byte_range(ref()).end - byte_range(ref()).begin) {
  data_ = pages_.block(guard) - byte_range(ref()).begin;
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
  std::vector<unsigned char> copy(pages().size() + 1, kMarker);
  std::memcpy(copy.data(), pages().data(), pages().size());
  unsigned char* origin = copy.data() + (data_ - pages().data());
  const size_t size = byte_size(dtype_);
  const int bits = bit_width(dtype_);
  for (const int64_t offset : offsets_) {
    std::memset(origin + floor_div(offset * bits, 8), kMarker, size);
  }
  // The last byte is the marker, so all are if each equals the next.
  return std::memcmp(copy.data(), copy.data() + 1, pages().size()) == 0;
}

}  // namespace frit::impl::testing
