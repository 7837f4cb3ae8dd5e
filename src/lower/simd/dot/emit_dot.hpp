#pragma once

#include "lower/simd/emit/task.hpp"
#include "lower/simd/emit/totals.hpp"

namespace frit::impl::simd {

// Each builds a stage that has a `DotPlan`: a plain one, one with a `window`, and one with `tiles`.

/// With `totals`, it adds its sums to them and leaves no result. Its depth must be one block.
void lower_dot_in_vectors(Task& task, const StagePlan& stage, const Totals* totals);
void lower_dot_of_windows(Task& task, const StagePlan& stage);
void lower_dot_in_tiles(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
