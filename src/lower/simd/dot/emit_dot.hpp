#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

// Each builds a stage that has a `DotPlan`: a plain one, one with a `window`, and one with `tiles`.
void lower_dot_in_vectors(Task& task, const StagePlan& stage);
void lower_dot_of_windows(Task& task, const StagePlan& stage);
void lower_dot_in_tiles(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
