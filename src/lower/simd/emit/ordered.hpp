// Kernels that scan, sort or merge, each built by a file of its own.
#pragma once

#include "lower/common/job.hpp"
#include "lower/simd/plan/ordered_plan.hpp"

namespace frit::impl::simd {

[[nodiscard]] Lowered lower_scan(const LoweringJob& job, const ScanPlan& plan);
[[nodiscard]] Lowered lower_sort(const LoweringJob& job, const SortPlan& plan);
[[nodiscard]] Lowered lower_merge(const LoweringJob& job);

}  // namespace frit::impl::simd
