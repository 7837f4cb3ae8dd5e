// The part of a plan that shapes the loops of stages without register tiles.
#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Chooses what follows from each stage's vector axis: its lanes, unrolling, transposes, sweeps and
/// cuts. `tiled` are the parallel axes of which a task may take several coordinates.
void shape_loops(const CostModel& model, tile::AxisSet tiled, Plan& plan);

}  // namespace frit::impl::simd
