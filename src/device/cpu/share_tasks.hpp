// Shares the tasks of a CPU kernel among the members of a team.
#pragma once

#include <cstdint>

#include "runtime/device.hpp"

namespace frit::impl {

/// As many threads as the work pays for, up to those of `pool`.
[[nodiscard]] int threads_for(int64_t tasks, double nanoseconds, const ThreadPool& pool);

/// Whatever state their threads are in, kernels round to nearest and keep subnormals.
[[nodiscard]] Fault run_on_threads(CpuKernel kernel, const KernelCall& call);

}  // namespace frit::impl
