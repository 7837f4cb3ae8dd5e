#include "lower/simt/lower.hpp"

#include <algorithm>

#include "lower/simt/emit/forms.hpp"
#include "lower/simt/matrix/attention_plan.hpp"
#include "lower/simt/matrix/matmul_plan.hpp"
#include "lower/simt/plan/rows_plan.hpp"
#include "lower/simt/plan/transpose_plan.hpp"

namespace frit::impl::simt {
namespace {

template <class Plan>
Lowered lower_by(const Problem& problem, const Plan& plan,
                 Lowered (*apply)(const Problem&, const Plan&)) {
  Lowered lowered = apply(problem, plan);
  lowered.choices = to_string(plan);
  return lowered;
}

}  // namespace

Lowered lower(const Problem& problem) {
  if (const auto root = tile::find_ordered(problem.kernel)) {
    const bool sorts = problem.kernel[*root].is<inst::Sort>();
    return sorts ? lower_sort(problem, *root) : lower_scan(problem, *root);
  }
  const auto is_empty = [](const tile::Axis& axis) { return axis.extent == 0; };
  if (std::ranges::none_of(problem.kernel.axes, is_empty)) {
    if (const auto plan = plan_attention(problem)) return lower_by(problem, *plan, lower_attention);
    if (const auto plan = plan_matmul(problem)) return lower_by(problem, *plan, lower_matmul);
    if (const auto plan = plan_transpose(problem)) return lower_by(problem, *plan, lower_transpose);
  }
  return lower_by(problem, plan_rows(problem), lower_rows);
}

Outlook outlook(const Problem& problem) {
  if (tile::find_stream(problem.kernel)) {
    const std::optional<AttentionPlan> plan = plan_attention(problem);
    if (!plan) return {};
    return {.is_tiled_attention = true, .chunks = wanted_chunks(problem, *plan)};
  }
  if (const auto plan = plan_matmul(problem)) return {.chunks = wanted_chunks(problem, *plan)};
  return {.chunks = wanted_chunks(problem, plan_rows(problem))};
}

}  // namespace frit::impl::simt
