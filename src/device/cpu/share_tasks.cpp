#include "device/cpu/share_tasks.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "device/cpu/float_mode.hpp"
#include "support/arithmetic.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

/// Handing a kernel to a helper, and its data to the helper's cache, takes about half of this.
constexpr double kNanosecondsPerThread = 4000;
/// A batch is long enough to hide claiming it, and short enough for a late helper to find some.
constexpr double kNanosecondsPerBatch = 10'000;
constexpr double kMostBatches = 32;

/// The tasks of one launch, which its workers claim in batches.
class Work {
 public:
  Work(CpuKernel kernel, const KernelCall& call)
      : kernel_(kernel), call_(call), ranges_(call.workers) {
    const int64_t each = call.tasks / call.workers;
    const int64_t extra = call.tasks % call.workers;
    for (int64_t worker = 0, next = 0; worker < call.workers; ++worker) {
      const int64_t end = next + each + (worker < extra ? 1 : 0);
      ranges_[worker] = {.next = std::exchange(next, end), .end = end};
    }
    const double batches =
        std::clamp(call.nanoseconds / call.workers / kNanosecondsPerBatch, 1.0, kMostBatches);
    batch_ = ceil_div(ranges_[0].end, static_cast<int64_t>(batches));
  }

  void run(int worker) {
    const DefaultFloatMode mode;
    for (int offset = 0; offset < call_.workers; ++offset) {
      Range& range = ranges_[(worker + offset) % call_.workers];
      for (int64_t first = claim(range); first < range.end; first = claim(range)) {
        run_batch(worker, first, std::min(first + batch_, range.end));
      }
    }
  }

  /// A kernel keeps the last fault that it meets, so this is the one that a single worker gives.
  [[nodiscard]] Fault fault() const {
    return std::ranges::max(ranges_, {}, &Range::after_fault).fault;
  }

 private:
  /// A worker's own tasks, and what it has met.
  struct alignas(kMemoryAlignment) Range {
    int64_t next = 0;
    int64_t end = 0;
    Fault fault;
    int64_t after_fault = 0;  ///< The end of the batch with that fault.
  };

  int64_t claim(Range& range) const {
    const std::atomic_ref next(range.next);
    // Reading first lets many workers pass an empty range without taking its cache line in turn.
    if (next.load(std::memory_order_relaxed) >= range.end) return range.end;
    return next.fetch_add(batch_, std::memory_order_relaxed);
  }

  void run_batch(int worker, int64_t first, int64_t end) {
    Fault fault;
    std::byte* scratch = call_.scratch + (worker * call_.scratch_bytes);
    kernel_(call_.buffers.data(), call_.sizes.data(), first, end, scratch, &fault);
    Range& own = ranges_[worker];
    if (fault.check == 0 || end < own.after_fault) return;
    own.fault = fault;
    own.after_fault = end;
  }

  CpuKernel kernel_;
  const KernelCall& call_;
  InlineArray<Range, 128> ranges_;  ///< By worker.
  int64_t batch_ = 0;
};

}  // namespace

int threads_for(int64_t tasks, double nanoseconds, const ThreadPool& pool) {
  const double worthwhile =
      std::min(nanoseconds / kNanosecondsPerThread, static_cast<double>(tasks));
  return worthwhile < 2 ? 1 : static_cast<int>(std::min<double>(worthwhile, pool.thread_count()));
}

Fault run_on_threads(CpuKernel kernel, const KernelCall& call) {
  if (call.workers == 1) {
    const DefaultFloatMode mode;
    Fault fault;
    kernel(call.buffers.data(), call.sizes.data(), 0, call.tasks, call.scratch, &fault);
    return fault;
  }
  Work work(kernel, call);
  call.team->share(call.workers, [&](int worker) { work.run(worker); });
  return work.fault();
}

}  // namespace frit::impl
