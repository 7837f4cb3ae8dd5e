#pragma once

#include <span>

#include "runtime/program.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl {

/// Refuses memory that kernels could not use safely: a null or misaligned pointer, and an output
/// that overlaps itself or any tensor but the input that it updates. The tensors fit `signature`.
void check_buffers(const Signature& signature, std::span<const TensorRef> inputs,
                   std::span<const TensorRef> outputs);

}  // namespace frit::impl
