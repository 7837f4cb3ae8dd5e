#pragma once

#include "kernel/tile.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// Rewrites dots of even depth to run `in_pairs`, over half the depth, where the target has such an
/// instruction: those of i32 whose factors fit 16 bits, and those of f32 that `fpmath` lets use
/// bf16.
void pair_products(tile::Kernel& kernel, const Target& target, FpmathMode fpmath);

}  // namespace frit::impl::schedule
