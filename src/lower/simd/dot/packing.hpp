// Constants that are laid out once in the panels that a dot reads.
#pragma once

#include <vector>

#include "kernel/tile.hpp"
#include "lower/common/lowered.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Makes the packed values of `plan` loads from panels, and gives the packing of each. Panels take
/// the number of their constant if nothing else reads that, and otherwise one from `buffer_count`
/// on.
[[nodiscard]] std::vector<Packing> pack_constants(tile::Kernel& kernel, const Plan& plan,
                                                  int buffer_count);

}  // namespace frit::impl::simd
