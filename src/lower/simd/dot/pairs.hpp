// The choice and the copies of `DotPlan::Pairs`.
#pragma once

#include "lower/simd/dot/choice.hpp"
#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Makes the total of a stream run on pairs of bf16, in place of its copies, if the target has the
/// instruction and both factors are bf16 or may be rounded to it.
void choose_pairs(const CostModel& model, DotChoice& choice);

/// Where the words are, at each even step from the start of the range of the axis `depth`. If that
/// range is odd, its last word ends with a 0.
[[nodiscard]] Location copy_pairs(Task& task, const Copy& copy, int depth);

}  // namespace frit::impl::simd
