#include "lower/simt/lower.hpp"

#include <algorithm>

#include "lower/simt/emit/forms.hpp"
#include "lower/simt/kernel_name.hpp"
#include "support/overloaded.hpp"

namespace frit::impl::simt {

AnyPlan choose_plan(const LoweringJob& job) {
  const size_t most = job.departure.rank + 1;
  const Problem problem(job);
  if (const auto root = tile::find_ordered(job.kernel)) {
    if (job.kernel[*root].is<inst::Scan>()) return plan_scan(problem, *root);
    if (job.kernel[*root].is<inst::Merge>()) return plan_merge(problem);
    return plan_sort(problem, *root);
  }
  std::vector<AnyPlan> plans;
  if (std::ranges::none_of(job.kernel.axes,
                           [](const tile::Axis& axis) { return axis.extent == 0; })) {
    if (auto attention = plan_attention(problem)) return *std::move(attention);
    std::ranges::move(plan_matmul(problem, most), std::back_inserter(plans));
    if (auto transpose = plan_transpose(problem)) plans.emplace_back(*std::move(transpose));
  }
  if (plans.size() < most) plans.emplace_back(plan_rows(problem));
  return std::move(plans[std::min(most, plans.size()) - 1]);
}

Lowered lower(const LoweringJob& job, const AnyPlan& plan) {
  const Problem problem(job);
  Lowered lowered =
      std::visit(Overloaded{
                     [&](const RowsPlan& rows) { return lower_rows(problem, rows); },
                     [&](const TransposePlan& turn) { return lower_transpose(problem, turn); },
                     [&](const MatmulPlan& matmul) { return lower_matmul(problem, matmul); },
                     [&](const AttentionPlan& keys) { return lower_attention(problem, keys); },
                     [&](const ScanPlan& scan) { return lower_scan(problem, scan); },
                     [&](const SortPlan& sort) { return lower_sort(problem, sort); },
                     [&](const MergePlan& merge) { return lower_merge(problem, merge); },
                 },
                 plan);
  const std::string described = std::visit([](const auto& form) { return to_string(form); }, plan);
  lowered.function.gpu.value().name = kernel_name(job.kernel, described, lowered.function);
  return lowered;
}

}  // namespace frit::impl::simt
