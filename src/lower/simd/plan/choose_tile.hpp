// The part of a plan that cuts the parallel axes into tasks, where no dot has done so.
#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Grows the tile from the innermost axis outwards, until a task is long enough to hide the cost of
/// starting it. With several stages it must also stay in the first-level cache.
void choose_tile(const CostModel& model, Plan& plan);

/// Even with a tile of 1, an axis that is vectorised or cut needs its loop.
void add_needed_loops(const CostModel& model, Plan& plan);

}  // namespace frit::impl::simd
