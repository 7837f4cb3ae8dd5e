// A CPU's vectors would be mostly empty along an innermost axis of a few elements.
#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Whether the kernel has no scatter, scan, sort or stream.
[[nodiscard]] bool has_plain_stages(const tile::Kernel& kernel);

/// `kernel` with one axis in place of `outer`, that runs over `inner` too. Both are parallel.
[[nodiscard]] tile::Kernel with_axes_merged(const tile::Kernel& kernel, int outer, int inner);

/// Writes out short axes coordinate by coordinate, so that vectors of `lanes` run across them.
/// What the coordinates share is then computed once, and conditions on them are decided.
void unroll_short_axes(tile::Kernel& kernel, int lanes);

/// Merges the two innermost parallel axes where the last is short, and only loads that many rows
/// share tell them apart. Those then divide the index, and the lowering hoists them.
void merge_short_axis(tile::Kernel& kernel, int lanes);

}  // namespace frit::impl::schedule
