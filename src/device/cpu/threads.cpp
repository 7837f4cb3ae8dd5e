#include "device/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <optional>
#include <sstream>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "device/cpu/float_mode.hpp"
#include "runtime/scheduler.hpp"
#include "support/error.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

/// Opening a parallel region takes about half of this.
constexpr double kNanosecondsPerThread = 4000;
/// A batch is long enough to hide claiming it, and to keep the prefetchers running.
constexpr double kNanosecondsPerBatch = 50'000;
constexpr double kMostBatches = 32;
constexpr int kMaxThreads = 1024;

/// Whether the process was forked before the library was loaded, and still runs the same program.
bool started_as_fork() {
  constexpr int kFieldsBeforeFlags = 6;
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::ifstream file("/proc/self/stat");
  const std::string line(std::istreambuf_iterator<char>(file), {});
  std::istringstream fields(line.substr(line.rfind(')') + 1));  // After the program's name.
  std::string skipped;
  for (int field = 0; field < kFieldsBeforeFlags; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

// A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
bool is_forked_child = started_as_fork();
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

std::optional<int> configured_threads() {
  const char* setting = std::getenv("FRIT_NUM_THREADS");
  const std::string_view text = setting == nullptr ? "" : setting;
  if (text.empty()) return std::nullopt;
  int count = 0;
  const char* end = std::from_chars(text.begin(), text.end(), count).ptr;
  require(end == text.end() && count >= 1 && count <= kMaxThreads, Status::InvalidArguments,
          "FRIT_NUM_THREADS must be a number from 1 to {}, but is '{}'", kMaxThreads, text);
  return count;
}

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
        std::min(call.nanoseconds / call.workers / kNanosecondsPerBatch, kMostBatches);
    is_shared_ = batches >= 2;
    batch_ = is_shared_ ? std::max<int64_t>(each / static_cast<int64_t>(batches), 1) : each + 1;
  }

  [[nodiscard]] int workers() const { return call_.workers; }

  void run(int worker) {
    const DefaultFloatMode mode;
    ranges_[worker].has_run = true;
    for (int offset = 0; offset < (is_shared_ ? workers() : 1); ++offset) {
      Range& range = ranges_[(worker + offset) % workers()];
      for (int64_t first = claim(range); first < range.end; first = claim(range)) {
        run_batch(worker, first, std::min(first + batch_, range.end));
      }
    }
  }

  [[nodiscard]] int64_t idle_workers() const {
    return std::ranges::count(ranges_, false, &Range::has_run);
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
    bool has_run = false;
  };

  int64_t claim(Range& range) const {
    return std::atomic_ref(range.next).fetch_add(batch_, std::memory_order_relaxed);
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
  bool is_shared_ = false;
  int64_t batch_ = 0;
};

/// OpenMP ends the process if it cannot start a thread. So before the caller's team grows, plain
/// threads try whether the system has room for it.
bool can_have_team(int size) {
  thread_local int proven = 1;
  if (size <= proven) return true;
  std::mutex gate;
  std::vector<std::jthread> trials;
  try {
    const std::scoped_lock closed(gate);
    for (int member = proven; member < size; ++member) {
      trials.emplace_back([&] { const std::scoped_lock passing(gate); });
    }
  } catch (const std::exception&) {
    return false;
  }
  proven = size;
  return true;
}

void run_on_openmp(Work& work) {
  // The team is always whole, since libgomp ends and restarts threads when its size changes.
  const int team = thread_limit();
  if (!can_have_team(team)) {
    for (int worker = 0; worker < work.workers(); ++worker) work.run(worker);
    return;
  }
#pragma omp parallel num_threads(team)
  for (int worker = omp_get_thread_num(); worker < work.workers();
       worker += omp_get_num_threads()) {
    work.run(worker);
  }
}

void run_on_pool(Work& work, const ThreadPool& pool) {
  const auto task = [](void* erased, int worker) {
    Work& shared = *static_cast<Work*>(erased);
    if (worker >= 0 && worker < shared.workers()) shared.run(worker);
  };
  pool.parallel_for(work.workers(), task, &work);
  require(work.idle_workers() == 0, Status::RuntimeError,
          "the thread pool did not run {} of its {} tasks", work.idle_workers(), work.workers());
}

}  // namespace

int thread_limit() {
  static const std::optional<int> kConfigured = configured_threads();
  if (omp_in_parallel() != 0) return 1;
  return kConfigured ? *kConfigured : omp_get_max_threads();
}

int threads_for(int64_t tasks, double nanoseconds, const ThreadPool* pool) {
  const double worthwhile =
      std::min(nanoseconds / kNanosecondsPerThread, static_cast<double>(tasks));
  if (worthwhile < 2) return 1;
  const int limit = pool == nullptr ? thread_limit() : pool->thread_count();
  return static_cast<int>(std::min<double>(worthwhile, limit));
}

Fault run_on_threads(CpuKernel kernel, const KernelCall& call) {
  if (call.workers == 1) {
    const DefaultFloatMode mode;
    Fault fault;
    kernel(call.buffers.data(), call.sizes.data(), 0, call.tasks, call.scratch, &fault);
    return fault;
  }
  Work work(kernel, call);
  if (call.pool != nullptr) {
    run_on_pool(work, *call.pool);
  } else if (is_forked_child) {
    run_on_pool(work, *make_scheduler_pool(call.workers));
  } else {
    run_on_openmp(work);
  }
  return work.fault();
}

}  // namespace frit::impl
