// A CPU's vectors would be mostly empty along an innermost axis of a few elements.
#pragma once

#include "kernel/tile.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// Writes out such axes coordinate by coordinate, so that vectors of `lanes` run across them.
/// What the coordinates share is then computed once, and conditions on them are decided.
void unroll_short_axes(tile::Kernel& kernel, int lanes);

/// Merges the two innermost parallel axes where the last is short, and only loads that many rows
/// share tell them apart. Those then divide the index, and the lowering hoists them.
void merge_short_axis(tile::Kernel& kernel, int lanes);

/// Merges the groups of a convolution with their outputs, if a vector holds several groups and the
/// target can look up lanes. Each lane then picks its inputs from a vector of channels, and the
/// rest runs as in a depthwise convolution.
void merge_narrow_groups(tile::Kernel& kernel, const Target& target);

}  // namespace frit::impl::schedule
