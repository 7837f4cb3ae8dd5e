#pragma once

#include <memory>

#include "device/gpu/resources.hpp"
#include "runtime/accelerator.hpp"

namespace frit::impl::gpu {

/// Its outputs and workspaces come from `pool`.
[[nodiscard]] std::unique_ptr<Queue> make_gpu_queue(Resources& resources, Pool& pool,
                                                    const Queue::Options& options);

}  // namespace frit::impl::gpu
