#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"
#include "target/tuning.hpp"

namespace frit::impl::schedule {

/// If `whole` has too few rows for the target's cores, gives kernels that share out each row too,
/// and else `whole` itself. The chunks follow from the target and the sizes, and never from the
/// number of threads, so every run adds up the same terms in the same order.
[[nodiscard]] std::vector<BoundKernel> split_into_phases(BoundKernel whole, const Tuning& tuning,
                                                         const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
