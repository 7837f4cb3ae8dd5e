#include "device/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "device/cpu/float_mode.hpp"
#include "support/error.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

/// Opening a parallel region takes about half of this.
constexpr double kNanosecondsPerThread = 4000;
constexpr int kMaxThreads = 1024;

// A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
bool is_forked_child = false;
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

Fault run_share(CpuKernel kernel, const KernelCall& call, int worker) {
  const int64_t each = call.tasks / call.workers;
  const int64_t extra = call.tasks % call.workers;
  const int64_t first = (worker * each) + std::min<int64_t>(worker, extra);
  const int64_t end = first + each + (worker < extra ? 1 : 0);

  const DefaultFloatMode mode;
  Fault fault;
  std::byte* scratch = call.scratch + (worker * call.scratch_bytes);
  kernel(call.buffers.data(), call.sizes.data(), first, end, scratch, &fault);
  return fault;
}

void run_on_openmp(CpuKernel kernel, const KernelCall& call, std::span<Fault> faults) {
  // The team is always whole, since libgomp ends and restarts threads when its size changes.
  const int team = thread_limit();
#pragma omp parallel num_threads(team)
  for (int worker = omp_get_thread_num(); worker < call.workers; worker += omp_get_num_threads()) {
    faults[worker] = run_share(kernel, call, worker);
  }
}

void run_on_pool(CpuKernel kernel, const KernelCall& call, std::span<Fault> faults) {
  constexpr int64_t kNotRun = -1;
  std::ranges::fill(faults, Fault{.check = kNotRun});
  auto share = [&](int worker) {
    if (worker >= 0 && worker < call.workers) faults[worker] = run_share(kernel, call, worker);
  };
  const auto task = [](void* work, int worker) { (*static_cast<decltype(share)*>(work))(worker); };
  call.pool->parallel_for(call.workers, task, &share);

  const auto missed = std::ranges::count(faults, kNotRun, &Fault::check);
  require(missed == 0, Status::RuntimeError, "the thread pool did not run {} of its {} tasks",
          missed, call.workers);
}

}  // namespace

int thread_limit() {
  static const std::optional<int> kConfigured = configured_threads();
  if (is_forked_child || omp_in_parallel() != 0) return 1;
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
  if (call.workers == 1) return run_share(kernel, call, 0);

  InlineArray<Fault, 256> faults(call.workers);
  if (call.pool == nullptr) {
    run_on_openmp(kernel, call, faults);
  } else {
    run_on_pool(kernel, call, faults);
  }

  // A kernel keeps the last fault that it meets, so this is the one that a single worker gives.
  Fault last;
  for (const Fault& fault : faults) {
    if (fault.check != 0) last = fault;
  }
  return last;
}

}  // namespace frit::impl
