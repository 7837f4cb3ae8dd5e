#pragma once

#include "kernel/tile.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// Merges the groups of a convolution with their outputs, if a vector holds several groups and the
/// target can look up lanes. Each lane then picks its inputs from a vector of channels, and the
/// rest runs as in a depthwise convolution.
void merge_narrow_groups(tile::Kernel& kernel, const Target& target);

}  // namespace frit::impl::schedule
