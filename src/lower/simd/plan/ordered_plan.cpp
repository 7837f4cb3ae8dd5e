#include "lower/simd/plan/ordered_plan.hpp"

#include <algorithm>

namespace frit::impl::simd {

ScanPlan plan_scan(const CostModel& model, tile::ValueId root) {
  constexpr int64_t kMostRows = 16;
  constexpr int64_t kShortestRow = 8;
  const tile::Kernel& kernel = model.kernel();
  const tile::Instruction& scan = kernel[root];
  const tile::Instruction& store = kernel[kernel.find<inst::Store>().value()];
  const tile::AxisSet rows = tileable_axes(kernel);
  if (!rows.empty() && coefficient_of(store.expr, rows.last()) == 1) {
    // Neighbouring rows are neighbours in memory, so a task takes a whole line of the cache.
    return {.rows = static_cast<int>(std::min(model.per_line(store.type), kMostRows))};
  }
  const int axis = scan.inner.last();
  const bool takes_vectors = scan.inner.size() == 1 &&
                             kernel.axes[axis].extent.bounds().max >= kShortestRow &&
                             scans_alike_in_any_grouping(scan.reduction(), scan.type) &&
                             coefficient_of(store.expr, axis) == 1;
  return {.lanes = takes_vectors ? model.target().float_lanes() : 1};
}

SortPlan plan_sort(const CostModel& model, tile::ValueId root) {
  constexpr int64_t kShortestSelected = 24;  // Shorter rows are sorted as quickly.
  constexpr int64_t kRadixLengthPerByte = 32;
  const tile::Instruction& sort = model.kernel()[root];
  const Expr length = tile::point_count(model.kernel(), sort.inner);
  const Expr& count = sort.as<inst::Sort>().count;
  // A symbolic row may be far longer than its hint.
  const bool is_part = 2 * estimate(count) <= model.points(sort.inner) ||
                       (count.is_constant() && !length.is_constant());
  const DType key = model.kernel()[sort.operands.front()].type;
  if (!is_part || length.bounds().max < kShortestSelected) {
    // Each of its passes, one for each byte of a key, goes through all the digits twice.
    const int64_t radix_length = kRadixLengthPerByte * byte_size(key);
    return length.bounds().max < radix_length ? SortPlan() : SortPlan{.radix_length = radix_length};
  }
  return {static_cast<int>(model.target().vector_bytes / byte_size(key))};
}

std::string to_string(const ScanPlan& plan) {
  return plan.lanes > 1 ? "  scan of a vector at a time\n"
                        : fmt::format("  scan of {} rows at a time\n", plan.rows);
}

std::string to_string(const SortPlan& plan) {
  if (plan.radix_length)
    return fmt::format("  radix sort of rows from {} on\n", *plan.radix_length);
  if (plan.selecting_lanes == 0) return "  merge sort of each row\n";
  return fmt::format("  selection in {} lanes, and a merge sort of what it keeps\n",
                     plan.selecting_lanes);
}

std::string to_string(const MergePlan& /*plan*/) {
  return "  merge of two runs\n";
}

}  // namespace frit::impl::simd
