#include "lower/simt/plan/ordered_plan.hpp"

#include <algorithm>

#include "lower/common/sort_records.hpp"

namespace frit::impl::simt {

using tile::ValueId;

ScanPlan plan_scan(const Problem& problem, ValueId root) {
  const std::vector<ValueId> values = problem.all_values();
  const tile::AxisSet parallel = problem.kernel.parallel_axes();
  const tile::AxisSet inner = problem.kernel[root].inner;
  const Grain across = find_grain(problem, values, parallel);
  const bool is_along = find_grain(problem, values, inner).bytes >= across.bytes;
  const double length = problem.points(inner);
  constexpr double kMostCostOfWide = 100;
  ScanPlan plan{.rows = parallel.ending_with(across.axis)};
  plan.width = power_of_two_above(length, 1, problem.cost(values) <= kMostCostOfWide ? 8 : 4);

  // A larger team needs barriers, or takes fewer neighbouring rows, so only idle cores get one.
  const double wanted = 1.0 * problem.tuning.cores * kUsualThreads / problem.points(parallel);
  const int usual = is_along ? problem.gpu.wave_size : 1;
  const int most =
      power_of_two_above(wanted, usual, kMostTeamSize / (is_along ? 1 : kThreadsPerLine));
  const int size = power_of_two_above(length / plan.width, 1, most);
  plan.threads = std::max(kUsualThreads, is_along ? size : size * kThreadsPerLine);
  plan.team = {size, is_along ? 1 : plan.threads / size};
  return plan;
}

SortPlan plan_sort(const Problem& problem, ValueId root) {
  const double pairs = problem.points(problem.kernel[root].inner) / 2;
  return {power_of_two_above(pairs, problem.gpu.wave_size, kMaxBlockThreads / 2)};
}

MergePlan plan_merge(const Problem& problem) {
  constexpr int kMostRanks = 8;  // They share one search.
  const double ranks =
      problem.points(problem.kernel.parallel_axes() | problem.stages.front().inner);
  const double busy = problem.tuning.cores * problem.tuning.simt.busy_threads;
  return {.width = power_of_two_above(ranks / busy, 1, kMostRanks)};
}

std::string to_string(const ScanPlan& plan) {
  return fmt::format("  scan: {} threads in teams of {}, {} apart, {} for each thread\n",
                     plan.threads, plan.team.size, plan.team.stride, plan.width);
}

std::string to_string(const SortPlan& plan) {
  return fmt::format("  sort: {} threads for each row\n", plan.threads);
}

std::string to_string(const MergePlan& plan) {
  return fmt::format("  merge: {} threads, {} ranks for each\n", plan.threads, plan.width);
}

Expr sort_workspace(const tile::Kernel& kernel, ValueId root) {
  Expr words = record_words(kernel[kernel[root].operands.front()].type);
  for (const int axis : kernel[root].inner.list())
    words = words * kernel.axes[axis].visited_length();
  if (words.bounds().max <= kSharedWords) return 0;
  return words * tile::point_count(kernel, kernel.parallel_axes());
}

}  // namespace frit::impl::simt
