#pragma once

#include <span>

#include "runtime/program.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl {

/// Refuses memory that kernels could not use safely: a null or misaligned pointer, and an output
/// that overlaps itself or any tensor but the input that it updates. The tensors fit `signature`.
void check_buffers(const Signature& signature, std::span<const TensorRef> inputs,
                   std::span<const TensorRef> outputs);

/// Refuses a caller's workspace unless it is a dense row of at least `bytes` bytes that overlaps
/// none of the tensors.
void check_workspace(const Signature& signature, std::span<const TensorRef> inputs,
                     std::span<const TensorRef> outputs, const TensorRef& workspace, int64_t bytes);

}  // namespace frit::impl
