// Copies between tensors of one type and shape, with any strides and at any address.
#pragma once

#include <cstdint>
#include <functional>

#include "runtime/tensor.hpp"

namespace frit::impl {

/// Both are in the host's memory. What lies between the elements of `to` is not touched.
void copy_elements(const TensorRef& from, const TensorRef& to);

/// Copies bytes between any memory of the host or of a GPU, and has ended when it returns.
using Transfer = std::function<void(void* to, const void* from, int64_t bytes)>;

/// The same where a tensor that names an `accelerator` is in its memory. A driver only copies
/// ranges of bytes, so the elements are rearranged on the host.
void copy_elements(const TensorRef& from, const TensorRef& to, const Transfer& transfer);

}  // namespace frit::impl
