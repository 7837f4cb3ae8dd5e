#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"

namespace frit::impl::schedule {

/// Whether the kernel is a `tile::Stream` that stores only along the axes of its total dot; or has
/// reductions that are independent and share their axes, and whose results no store along those
/// axes needs.
[[nodiscard]] bool can_split(const tile::Kernel& kernel);

/// Two kernels that do the work of `whole`. The first reduces about `chunks` chunks of each row in
/// parallel, and the second combines its results.
[[nodiscard]] std::vector<BoundKernel> split_reduction(const BoundKernel& whole, double chunks,
                                                       const AddTemporary& add_temporary);

/// The same, in a number of chunks that suits any number of threads, so that it never changes a
/// sum.
[[nodiscard]] std::vector<BoundKernel> split_for_cpus(const BoundKernel& whole,
                                                      const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
