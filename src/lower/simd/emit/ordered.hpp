// Kernels that scan or sort their rows. A task takes one row, or a vector of neighbouring ones.
#pragma once

#include "lower/common/lowered.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

/// `root` is the kernel's scan or sort.
[[nodiscard]] Lowered lower_ordered(const tile::Kernel& kernel, tile::ValueId root,
                                    const Target& target);

}  // namespace frit::impl::simd
