// The forms that need no matrix unit, each built by a file of its own.
#pragma once

#include "lower/simt/plan/ordered_plan.hpp"
#include "lower/simt/plan/rows_plan.hpp"
#include "lower/simt/plan/transpose_plan.hpp"

namespace frit::impl::simt {

[[nodiscard]] Lowered lower_rows(const Problem& problem, const RowsPlan& plan);
[[nodiscard]] Lowered lower_transpose(const Problem& problem, const TransposePlan& plan);
[[nodiscard]] Lowered lower_scan(const Problem& problem, const ScanPlan& plan);
[[nodiscard]] Lowered lower_sort(const Problem& problem, const SortPlan& plan);
[[nodiscard]] Lowered lower_merge(const Problem& problem, const MergePlan& plan);

}  // namespace frit::impl::simt
