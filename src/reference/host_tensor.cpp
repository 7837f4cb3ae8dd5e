#include "reference/host_tensor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is a scalar's low bytes");

int64_t count_elements(std::span<const int64_t> shape) {
  for (const int64_t size : shape) {
    require(size >= 0, Status::InvalidShape, "the shape [{}] has a negative size", join(shape));
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  int64_t count = 1;
  for (const int64_t size : shape) count = checked_mul(count, size);
  return count;
}

}  // namespace

HostTensor::HostTensor(DType dtype, std::vector<int64_t> shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      element_count_(count_elements(shape_)),
      element_bytes_(byte_size(dtype)),
      bytes_(byte_size(dtype, element_count_)) {}

Scalar HostTensor::get(int64_t position) const {
  invariant(position >= 0 && position < element_count_, "a read lies outside its tensor");
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[position * element_bytes_], element_bytes_);
  return Scalar::from_bits(dtype_, bits);
}

void HostTensor::set(int64_t position, Scalar value) {
  invariant(position >= 0 && position < element_count_, "a write lies outside its tensor");
  invariant(value.type() == dtype_, "an element has another type than its tensor");
  const uint64_t bits = value.bits();
  std::memcpy(&bytes_[position * element_bytes_], &bits, element_bytes_);
}

std::vector<int64_t> HostTensor::index_of(int64_t position) const {
  std::vector<int64_t> index(shape_.size());
  for (size_t axis = shape_.size(); axis-- > 0;) {
    index[axis] = position % shape_[axis];
    position /= shape_[axis];
  }
  return index;
}

}  // namespace frit::impl::reference
