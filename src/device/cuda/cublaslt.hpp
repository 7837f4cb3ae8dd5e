#pragma once

#include <memory>
#include <vector>

#include "device/gpu/context.hpp"
#include "device/gpu/matmul_library.hpp"

namespace frit::impl::cublaslt {

/// cuBLASLt, from one of the `files`, which must last for ever. The first large product opens it.
/// If it is missing or does not start, it declines every product.
[[nodiscard]] std::unique_ptr<gpu::MatmulLibrary> make_library(const gpu::Context& context,
                                                               std::vector<const char*> files);

}  // namespace frit::impl::cublaslt
