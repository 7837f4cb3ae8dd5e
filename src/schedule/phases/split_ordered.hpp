// Kernels that do the work of one whose `root` scans or sorts, with each row in `chunks` or so.
#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"

namespace frit::impl::schedule {

/// Reduces each chunk, scans those totals, and then scans each chunk from the total before it.
[[nodiscard]] std::vector<BoundKernel> split_scan(const BoundKernel& whole, tile::ValueId root,
                                                  int64_t chunks,
                                                  const AddTemporary& add_temporary);

/// For a sort along one axis that gives its first few ranks: selects those in each chunk, and then
/// among what the chunks have given.
[[nodiscard]] std::vector<BoundKernel> split_selection(const BoundKernel& whole, tile::ValueId root,
                                                       int64_t chunks,
                                                       const AddTemporary& add_temporary);

/// For a sort along one axis that gives all its ranks in order along another: sorts each chunk, and
/// then merges runs in pairs. Each merge has as many tasks, which find their own starts.
[[nodiscard]] std::vector<BoundKernel> split_sort(const BoundKernel& whole, tile::ValueId root,
                                                  int64_t chunks,
                                                  const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
