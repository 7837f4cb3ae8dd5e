#pragma once

#include <memory>
#include <vector>

#include "device/gpu/context.hpp"
#include "device/gpu/matmul_library.hpp"

namespace frit::impl::gpu {

/// The vendor's cuBLASLt or hipBLASLt, from one of the `files`, which must last for ever. The first
/// large product opens it. If it is missing or does not start, it declines every product.
[[nodiscard]] std::unique_ptr<MatmulLibrary> make_blaslt(const Context& context, Vendor vendor,
                                                         std::vector<const char*> files);

}  // namespace frit::impl::gpu
