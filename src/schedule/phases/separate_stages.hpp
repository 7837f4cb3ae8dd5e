#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"

namespace frit::impl::schedule {

/// Undoes fusion as far as a split needs: each of the kernels either reduces nothing and has only
/// parallel axes, or passes `can_split` and has no chain. Stages pass their results through memory.
[[nodiscard]] std::vector<BoundKernel> separate_stages(BoundKernel whole,
                                                       const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
