#pragma once

#include <functional>
#include <vector>

#include "schedule/build_kernel.hpp"

namespace frit::impl::schedule {

/// Gives a new temporary of so many elements.
using AddTemporary = std::function<fusion::BufferId(DType type, const Expr& count)>;

/// Two kernels that do the work of `whole`, whose reductions are independent and share their axes.
/// The first reduces chunks of the rows in parallel, and the second combines its results. The
/// number of chunks is fixed here, so that the order of a sum never depends on the threads.
[[nodiscard]] std::vector<BoundKernel> split_reduction(const BoundKernel& whole,
                                                       const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
