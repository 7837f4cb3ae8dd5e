#include "runtime/tensor.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {

bool TensorRef::empty() const {
  return std::ranges::find(shape, 0) != shape.end();
}

ByteRange byte_range(const TensorRef& tensor) {
  if (std::ranges::any_of(tensor.shape, [](int64_t size) { return size < 0; })) {
    fail(Status::InvalidShape, "the shape [{}] has a negative size", join(tensor.shape));
  }
  if (tensor.empty()) return {};

  int64_t lowest = 0;
  int64_t highest = 0;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t reach = checked_mul(tensor.shape[axis] - 1, tensor.strides[axis]);
    int64_t& side = reach < 0 ? lowest : highest;
    side = checked_add(side, reach);
  }
  const int64_t below = lowest == 0 ? 0 : byte_size(tensor.dtype, checked_mul(lowest, -1));
  return {.begin = -below, .end = byte_size(tensor.dtype, checked_add(highest, 1))};
}

std::vector<int64_t> row_major_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = checked_mul(strides[axis - 1], std::max<int64_t>(shape[axis - 1], 1));
  }
  return strides;
}

Tensor::Tensor(const TensorRef& tensor)
    : data_(tensor.data), dtype_(tensor.dtype), layout_(2 * tensor.shape.size()) {
  invariant(tensor.strides.size() == tensor.shape.size(), "a tensor needs a stride for each axis");
  std::ranges::copy(tensor.strides, std::ranges::copy(tensor.shape, layout_.begin()).out);
}

Tensor::Tensor(Device& device, DType dtype, std::span<const int64_t> shape,
               std::span<const int64_t> strides)
    : Tensor(TensorRef{.dtype = dtype, .shape = shape, .strides = strides}) {
  const ByteRange range = byte_range(ref());
  memory_ = std::make_shared<const Memory>(device.allocate(range.end - range.begin));
  data_ = memory_->get() - range.begin;
}

}  // namespace frit::impl
