// The elements of tensors with any strides, in any device's memory.
#pragma once

#include <numeric>
#include <vector>

#include "reference/host_tensor.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl::api {

/// Calls `visit(data, offset, position)` for each element, with its row-major position.
template <class Visit>
void for_each_element(const TensorRef& tensor, const Visit& visit) {
  reference::for_each_index(tensor.shape, [&](int64_t position, std::span<const int64_t> index) {
    const int64_t offset =
        std::inner_product(index.begin(), index.end(), tensor.strides.begin(), int64_t{0});
    visit(static_cast<std::byte*>(tensor.data), offset, position);
  });
}

/// A copy in the memory of `place`, which is either the host or `gpu`.
[[nodiscard]] Tensor transfer(const TensorRef& tensor, Device& place, Device& gpu);
[[nodiscard]] reference::HostTensor dense_copy(const TensorRef& tensor);
[[nodiscard]] std::vector<std::byte> dense_bytes(const TensorRef& tensor);

}  // namespace frit::impl::api
