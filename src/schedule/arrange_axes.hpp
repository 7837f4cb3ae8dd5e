#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Whether `value` could not tell if the two axes were one.
[[nodiscard]] bool treats_as_one(const tile::Kernel& kernel, const tile::Instruction& value,
                                 int outer, int inner);

/// Orders the axes as they lie in memory, parallel ones first, and merges the neighbours that every
/// address treats as one. A contiguous pointwise kernel of any rank ends up with a single axis.
void arrange_axes(tile::Kernel& kernel);

/// `kernel` with only the axes `kept`, arranged. All but those in `inner` become parallel.
[[nodiscard]] tile::Kernel restricted(const tile::Kernel& kernel, tile::AxisSet kept,
                                      tile::AxisSet inner);

}  // namespace frit::impl::schedule
