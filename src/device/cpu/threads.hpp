// Runs CPU kernels on a given pool, or else on OpenMP's threads, which a host such as PyTorch then
// shares with Frit.
#pragma once

#include <cstdint>

#include "runtime/device.hpp"

namespace frit::impl {

/// FRIT_NUM_THREADS if it is set, else what OpenMP gives the calling thread. It is 1 inside a
/// parallel region. A bad setting is an `Error`.
[[nodiscard]] int thread_limit();

/// As many threads as the work pays for, up to those of `pool` or else to `thread_limit`.
[[nodiscard]] int threads_for(int64_t tasks, double nanoseconds, const ThreadPool* pool = nullptr);

/// Gives each worker one contiguous range of the tasks. In a long launch, one that has finished its
/// own helps with the others'. Whatever state their threads are in, kernels round to nearest and
/// keep subnormals.
[[nodiscard]] Fault run_on_threads(CpuKernel kernel, const KernelCall& call);

}  // namespace frit::impl
