#include "reference/host_tensor.hpp"

#include <algorithm>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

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
      bytes_(byte_size(dtype, element_count_)) {}

Scalar HostTensor::get(int64_t position) const {
  invariant(position >= 0 && position < element_count_, "a read lies outside its tensor");
  return Scalar::load(dtype_, bytes_.data(), position);
}

void HostTensor::set(int64_t position, Scalar value) {
  invariant(position >= 0 && position < element_count_, "a write lies outside its tensor");
  invariant(value.type() == dtype_, "an element has another type than its tensor");
  value.store(bytes_.data(), position);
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
