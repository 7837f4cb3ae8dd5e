// The forms that need no matrix unit, each built by a file of its own.
#pragma once

#include "lower/simt/plan/rows_plan.hpp"
#include "lower/simt/plan/transpose_plan.hpp"

namespace frit::impl::simt {

[[nodiscard]] Lowered lower_rows(const Problem& problem, const RowsPlan& plan);
[[nodiscard]] Lowered lower_transpose(const Problem& problem, const TransposePlan& plan);
/// `root` is the kernel's scan, or its sort.
[[nodiscard]] Lowered lower_scan(const Problem& problem, tile::ValueId root);
[[nodiscard]] Lowered lower_sort(const Problem& problem, tile::ValueId root);

/// How many i64 of memory the sort `root` needs, for rows that may be too long for shared memory.
/// They are the buffer that its `number` names.
[[nodiscard]] Expr sort_workspace(const tile::Kernel& kernel, tile::ValueId root);

}  // namespace frit::impl::simt
