#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Sets `DotPlan::runs_epilogue` in a plan that is otherwise complete. Each register of a tile gets
/// its own copy of the epilogue's code, so that must be short. It pays beside a shallow dot, whose
/// sums would take about as long to pass through scratch memory as to compute.
void choose_epilogue(const CostModel& model, Plan& plan);

}  // namespace frit::impl::simd
