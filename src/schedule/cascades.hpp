// Chooses the kernels that run as cascades, which `runtime/cascade.hpp` describes.
#pragma once

#include <set>
#include <span>

#include "schedule/build_kernel.hpp"
#include "target/tuning.hpp"

namespace frit::impl::schedule {

/// The temporaries that should be rolling buffers. Each is all that one of `kernels` stores, only
/// the next kernel loads it, and both have footprints in it. `kernels` are in launch order.
[[nodiscard]] std::set<fusion::BufferId> choose_rolling_buffers(
    std::span<const BoundKernel* const> kernels, std::span<const fusion::Buffer> buffers,
    const Tuning& tuning, int lanes);

}  // namespace frit::impl::schedule
