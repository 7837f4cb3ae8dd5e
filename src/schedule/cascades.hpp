// Chooses the kernels that run as cascades, which `runtime/cascade.hpp` describes.
#pragma once

#include <map>
#include <span>

#include "schedule/build_kernel.hpp"
#include "target/tuning.hpp"

namespace frit::impl::schedule {

/// The temporaries that should be rolling buffers, by the position of the kernel that stores each.
/// That kernel stores nothing else, only the next one loads the buffer, and both have footprints in
/// it. `kernels` are in launch order.
[[nodiscard]] std::map<size_t, fusion::BufferId> choose_rolling_buffers(
    std::span<const BoundKernel* const> kernels, std::span<const fusion::Buffer> buffers,
    const Tuning& tuning, int lanes);

}  // namespace frit::impl::schedule
