// Distributes a tile kernel over a GPU's blocks and threads. See lower/lower.hpp.
#pragma once

#include <variant>
#include <vector>

#include "lower/simt/matrix/attention_plan.hpp"
#include "lower/simt/matrix/matmul_plan.hpp"
#include "lower/simt/plan/ordered_plan.hpp"
#include "lower/simt/plan/rows_plan.hpp"
#include "lower/simt/plan/transpose_plan.hpp"

namespace frit::impl::simt {

using AnyPlan =
    std::variant<RowsPlan, TransposePlan, MatmulPlan, AttentionPlan, ScanPlan, SortPlan, MergePlan>;

[[nodiscard]] AnyPlan choose_plan(const LoweringJob& job);
[[nodiscard]] Lowered lower(const LoweringJob& job, const AnyPlan& plan);

}  // namespace frit::impl::simt
