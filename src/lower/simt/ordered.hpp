// The forms of kernels that scan or sort their rows. A row never has more than one block.
#pragma once

#include "lower/simt/problem.hpp"

namespace frit::impl::simt {

/// `root` is the kernel's scan, or its sort.
[[nodiscard]] Lowered lower_scan(const Problem& problem, tile::ValueId root);
[[nodiscard]] Lowered lower_sort(const Problem& problem, tile::ValueId root);

/// How many i64 of memory the sort `root` needs, for rows that may be too long for shared memory.
/// They are the buffer that its `number` names.
[[nodiscard]] Expr sort_workspace(const tile::Kernel& kernel, tile::ValueId root);

}  // namespace frit::impl::simt
