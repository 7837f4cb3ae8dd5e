#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Which dots the device can run two products to a lane.
struct Pairing {
  bool int16 = false;  ///< Of integers that fit 16 bits.
  bool bf16 = false;   ///< Of any f32, which is rounded to bf16.
};

/// Rewrites such dots of even depth to run `in_pairs`, over half the depth.
void pair_products(tile::Kernel& kernel, Pairing pairing);

}  // namespace frit::impl::schedule
