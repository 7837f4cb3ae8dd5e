#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Builds a stage that has a `DotPlan`.
void lower_dot_in_vectors(Task& task, const StagePlan& stage);
void lower_dot_of_windows(Task& task, const StagePlan& stage);
void lower_dot_in_tiles(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
