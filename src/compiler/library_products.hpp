#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"
#include "target/tuning.hpp"

namespace frit::impl {

/// A vendor's library multiplies large matrices faster than a generated kernel does, by more than
/// fusion saves. So this gives each large product of `whole` a kernel of its own that is a
/// `PlainMatmul`. Kernels before it store the factors that are computed, and one after it does
/// what follows the product. Gives `whole` itself where that would not pay.
[[nodiscard]] std::vector<schedule::BoundKernel> separate_library_products(
    schedule::BoundKernel whole, const Tuning& tuning, const schedule::AddTemporary& add_temporary);

}  // namespace frit::impl
