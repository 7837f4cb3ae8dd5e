#include "api/host_copy.hpp"

#include <algorithm>

#include "device/cpu/cpu_device.hpp"
#include "runtime/accelerator.hpp"
#include "runtime/stream.hpp"

namespace frit::impl::api {

Tensor transfer(const TensorRef& tensor, Device& place, Device& gpu) {
  Tensor copy(place, tensor.dtype, tensor.shape, tensor.strides);
  Stream(gpu, gpu, {}).copy(Tensor(tensor), copy);
  return copy;
}

reference::HostTensor dense_copy(const TensorRef& tensor) {
  if (tensor.accelerator != nullptr) {
    return dense_copy(transfer(tensor, cpu_device(), *tensor.accelerator).ref());
  }
  reference::HostTensor dense(tensor.dtype, {tensor.shape.begin(), tensor.shape.end()});
  if (is_float(tensor.dtype) && !is_packed(tensor.dtype) &&
      std::ranges::equal(tensor.strides, row_major_strides(tensor.shape))) {
    // Weights are large, and all the bits of a float count.
    std::copy_n(static_cast<const std::byte*>(tensor.data), dense.bytes().size(),
                dense.bytes().begin());
    return dense;
  }
  for_each_element(tensor, [&](const std::byte* data, int64_t offset, int64_t position) {
    dense.set(position, Scalar::load(tensor.dtype, data, offset));
  });
  return dense;
}

std::vector<std::byte> dense_bytes(const TensorRef& tensor) {
  const reference::HostTensor dense = dense_copy(tensor);
  return {dense.bytes().begin(), dense.bytes().end()};
}

}  // namespace frit::impl::api
