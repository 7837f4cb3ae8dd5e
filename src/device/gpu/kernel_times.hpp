#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/gpu/timeline.hpp"

namespace frit::impl::gpu {

/// The launches of timed runs that are over, on the host's clock.
[[nodiscard]] std::vector<KernelTime> kernel_times(const Context& context,
                                                   std::span<const std::shared_ptr<Work>> runs);

}  // namespace frit::impl::gpu
