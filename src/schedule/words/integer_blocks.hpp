#pragma once

#include "kernel/tile.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// Finds the f32 dots of dequantised bytes by dequantised weights of up to 8 bits, whose scales may
/// change from block to block of the depth. If the target multiplies bytes and there are enough
/// rows, each block is summed in integers: see `inst::Dot::scales_blocks`.
void sum_blocks_in_integers(tile::Kernel& kernel, const Target& target, AccumulationMode mode);

}  // namespace frit::impl::schedule
