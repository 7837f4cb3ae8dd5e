#pragma once

#include <span>

#include "runtime/program.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl {

/// Refuses memory that kernels could not use safely: a null pointer, and an output that overlaps
/// itself or any tensor but the input that it updates. The tensors fit `signature`.
void check_buffers(const Signature& signature, std::span<const TensorRef> inputs,
                   std::span<const TensorRef> outputs);

/// Refuses a caller's workspace unless it is a dense row of at least `bytes` bytes that overlaps
/// none of the tensors.
void check_workspace(const Signature& signature, std::span<const TensorRef> inputs,
                     std::span<const TensorRef> outputs, const TensorRef& workspace, int64_t bytes);

/// Refuses the memory of another device. `workspace` may be null.
void check_places(const Signature& signature, Device& device, std::span<const TensorRef> inputs,
                  std::span<const TensorRef> outputs, const TensorRef* workspace);

/// Refuses a copy that `device` cannot make, or whose result would depend on its order.
void check_copy(Device& device, const Tensor& source, const Tensor& destination);

}  // namespace frit::impl
