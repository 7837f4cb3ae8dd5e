#pragma once

#include <span>

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Builds any stage, with the copies that it needs.
void lower_stage(Task& task, const StagePlan& stage);
/// Builds the `stages` of a stream, inside the loop over its blocks.
void lower_stream(Task& task, const StreamPlan& plan, std::span<const StagePlan> stages);

}  // namespace frit::impl::simd
