#include "device/cpu/share_tasks.hpp"

#include <algorithm>

#include "device/cpu/float_mode.hpp"
#include "support/inline_array.hpp"
#include "threads/share_range.hpp"

namespace frit::impl {
namespace {

/// Handing a kernel to a helper, and its data to the helper's cache, takes about half of this.
constexpr double kNanosecondsPerThread = 4000;

/// The last fault that a worker has met, and the end of the batch that had it.
struct MetFault {
  Fault fault;
  int64_t end = 0;
};

Fault run_tasks(CpuKernel kernel, const KernelCall& call, int worker, int64_t first, int64_t end) {
  const DefaultFloatMode mode;
  Fault fault;
  const std::span<const int64_t> sizes = call.arguments.empty() ? call.sizes : call.arguments;
  kernel(call.buffers.data(), sizes.data(), call.first_task + first, call.first_task + end,
         call.scratch + (worker * call.scratch_bytes), &fault);
  return fault;
}

}  // namespace

int threads_for(int64_t tasks, double nanoseconds, const ThreadPool& pool) {
  const double worthwhile =
      std::min(nanoseconds / kNanosecondsPerThread, static_cast<double>(tasks));
  return worthwhile < 2 ? 1 : static_cast<int>(std::min<double>(worthwhile, pool.thread_count()));
}

Fault run_on_threads(CpuKernel kernel, const KernelCall& call) {
  if (call.workers == 1) return run_tasks(kernel, call, 0, 0, call.tasks);
  InlineArray<MetFault, 128> met(call.workers);
  std::ranges::fill(met, MetFault());
  const auto batch = [&](int worker, int64_t first, int64_t end) {
    const Fault fault = run_tasks(kernel, call, worker, first, end);
    if (fault.check != 0 && end > met[worker].end) met[worker] = {fault, end};
  };
  share_range(call.team, {call.tasks, call.workers, call.nanoseconds}, std::cref(batch));
  // A kernel keeps the last fault that it meets, so this is the one that a single worker gives.
  return std::ranges::max(met, {}, &MetFault::end).fault;
}

}  // namespace frit::impl
