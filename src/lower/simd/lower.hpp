// Distributes a tile kernel over a CPU's threads and vector lanes. See lower/lower.hpp.
#pragma once

#include <variant>

#include "lower/common/job.hpp"
#include "lower/simd/plan/ordered_plan.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

using AnyPlan = std::variant<Plan, ScanPlan, SortPlan, MergePlan>;

[[nodiscard]] AnyPlan choose_plan(const LoweringJob& job);
[[nodiscard]] Lowered lower(const LoweringJob& job, const AnyPlan& plan);

}  // namespace frit::impl::simd
