// The part of a plan that is about dots: register tiles, and the blocks that keep them fed.
#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Gives each dot that gains by it a `DotPlan`. If any does, this also chooses the tile.
void plan_dots(const CostModel& model, Plan& plan);

}  // namespace frit::impl::simd
