#pragma once

#include <span>

#include "lower/simd/emit/task.hpp"
#include "lower/simd/emit/totals.hpp"

namespace frit::impl::simd {

/// Builds any stage, with the copies that it needs.
/// `totals` is for `lower_dot_in_vectors`.
void lower_stage(Task& task, const StagePlan& stage, const Totals* totals = nullptr);
/// Builds the `stages` of a stream, inside the loop over its blocks.
void lower_stream(Task& task, const StreamPlan& plan, std::span<const StagePlan> stages);

}  // namespace frit::impl::simd
