#include "runtime/tensor.hpp"

#include <algorithm>
#include <climits>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

ByteRange range_without_elements(std::span<const int64_t> shape) {
  if (std::ranges::min(shape) == 0) return {};
  fail(Status::InvalidShape, "the shape [{}] has a negative size", join(shape));
}

}  // namespace

bool TensorRef::empty() const {
  return std::ranges::find(shape, 0) != shape.end();
}

ByteRange byte_range(const TensorRef& tensor) {
  int64_t lowest = 0;
  int64_t highest = 0;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] <= 0) return range_without_elements(tensor.shape);
    const int64_t reach = checked_mul(tensor.shape[axis] - 1, tensor.strides[axis]);
    if (reach < 0) {
      lowest = checked_add(lowest, reach);
    } else {
      highest = checked_add(highest, reach);
    }
  }
  const int64_t bits = bit_width(tensor.dtype);
  return {.begin = floor_div(checked_mul(lowest, bits), CHAR_BIT),
          .end = ceil_div(checked_mul(checked_add(highest, 1), bits), CHAR_BIT)};
}

bool have_equal_strides(const TensorRef& a, const TensorRef& b) {
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

std::vector<int64_t> row_major_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = checked_mul(strides[axis - 1], std::max<int64_t>(shape[axis - 1], 1));
  }
  return strides;
}

Tensor::Tensor(const TensorRef& tensor)
    : data_(tensor.data),
      dtype_(tensor.dtype),
      accelerator_(tensor.accelerator),
      layout_(2 * tensor.shape.size()) {
  invariant(tensor.strides.size() == tensor.shape.size(), "a tensor needs a stride for each axis");
  std::ranges::copy(tensor.strides, std::ranges::copy(tensor.shape, layout_.begin()).out);
}

Tensor::Tensor(Allocator& allocator, DType dtype, std::span<const int64_t> shape,
               std::span<const int64_t> strides)
    : Tensor(TensorRef{.dtype = dtype,
                       .shape = shape,
                       .strides = strides,
                       .accelerator = allocator.accelerator()}) {
  const ByteRange range = byte_range(ref());
  memory_ = std::make_shared<const Memory>(allocator.allocate(range.end - range.begin));
  data_ = memory_->get() - range.begin;
}

Tensor Tensor::with_shape(std::span<const int64_t> shape) const {
  invariant(2 * shape.size() == layout_.size(), "a tensor keeps its rank");
  Tensor resized = *this;
  std::ranges::copy(shape, resized.layout_.begin());
  return resized;
}

}  // namespace frit::impl
