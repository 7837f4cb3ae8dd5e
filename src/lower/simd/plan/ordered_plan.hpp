// Plans for kernels that scan, sort or merge. A task takes one row, or a vector of neighbouring
// ones.
#pragma once

#include <string>

#include "lower/simd/plan/cost.hpp"

namespace frit::impl::simd {

struct ScanPlan {
  int rows = 1;   ///< Side by side in the lanes of a vector.
  int lanes = 1;  ///< Or else the elements of one row in a vector.
};

struct SortPlan {
  /// If not 0, the wanted ranks are first selected, in vectors of so many keys.
  int selecting_lanes = 0;
  /// Without a selection, rows of at least this length take a radix sort.
  std::optional<int64_t> radix_length;
};

struct MergePlan {};

[[nodiscard]] ScanPlan plan_scan(const CostModel& model, tile::ValueId root);
[[nodiscard]] SortPlan plan_sort(const CostModel& model, tile::ValueId root);

[[nodiscard]] std::string to_string(const ScanPlan& plan);
[[nodiscard]] std::string to_string(const SortPlan& plan);
[[nodiscard]] std::string to_string(const MergePlan& plan);

}  // namespace frit::impl::simd
