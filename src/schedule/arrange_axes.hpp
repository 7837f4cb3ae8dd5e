#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Orders the axes as they lie in memory, parallel ones first, and merges the neighbours that every
/// address treats as one. A contiguous pointwise kernel of any rank ends up with a single axis.
void arrange_axes(tile::Kernel& kernel);

}  // namespace frit::impl::schedule
