#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Builds a stage that has a `DotPlan`.
void lower_dot(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
