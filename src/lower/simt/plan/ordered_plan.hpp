// The forms of kernels that scan, sort or merge their rows. Only a merge gives a row more than one
// block. The schedule cuts long rows of the others into chunks.
#pragma once

#include <string>
#include <vector>

#include "lower/simt/plan/problem.hpp"
#include "lower/simt/plan/team.hpp"

namespace frit::impl::simt {

struct ScanPlan {
  std::vector<int> rows;
  int threads = kUsualThreads;
  Team team;
  int width = 1;  ///< The neighbours of one member.
};

struct SortPlan {
  int threads = 0;  ///< For each row.
};

struct MergePlan {
  int threads = kUsualThreads;
  int width = 1;  ///< The ranks of one thread.
};

/// How many i64 of records a block sorts in shared memory.
inline constexpr int64_t kSharedWords = 4096;

/// `root` is the kernel's scan, or its sort.
[[nodiscard]] ScanPlan plan_scan(const Problem& problem, tile::ValueId root);
[[nodiscard]] SortPlan plan_sort(const Problem& problem, tile::ValueId root);
[[nodiscard]] MergePlan plan_merge(const Problem& problem);

[[nodiscard]] std::string to_string(const ScanPlan& plan);
[[nodiscard]] std::string to_string(const SortPlan& plan);
[[nodiscard]] std::string to_string(const MergePlan& plan);

/// How many i64 the workspace of the sort `root` needs, for rows that may be longer than that.
[[nodiscard]] Expr sort_workspace(const tile::Kernel& kernel, tile::ValueId root);

}  // namespace frit::impl::simt
