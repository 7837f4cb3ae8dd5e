// Streams, their events and their times. Include frit/frit.hpp; docs/streams.md is the manual.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "frit/engine.hpp"

namespace frit {

template <>
struct handle_traits<frit_stream_t> : detail::destroyed_by<frit_stream_destroy> {};
template <>
struct handle_traits<frit_event_t> : detail::destroyed_by<frit_event_destroy> {};

/// The tasks of one kernel: `tasks(index)` performs one, and never throws. It is cheap to copy.
struct task_set {
  frit_task_t task;
  void* work;

  void operator()(int index) const { task(work, index); }
};

/// The caller's threads. `parallel_for` calls `tasks(index)` once for each index below `count`, and
/// returns or throws only when all those calls have returned. Many threads may call it at once.
template <class T>
concept thread_pool = requires(T& pool, int count, task_set tasks) {
  { pool.thread_count() } -> std::convertible_to<int>;
  pool.parallel_for(count, tasks);
};

/// The end of one run.
class event : public handle<frit_event_t> {
 public:
  using handle::handle;

  /// Blocks until the run has ended, and fails if it did.
  void wait() const { detail::check(frit_event_wait(get())); }
  /// Like `has_ended`, after waiting for up to `limit`, or on a GPU to the end.
  [[nodiscard]] bool wait_for(std::chrono::nanoseconds limit) const {
    return detail::query<int>(frit_event_wait_for, get(), limit.count()) != 0;
  }
  /// Whether the run has ended, well or not. It never blocks.
  [[nodiscard]] bool has_ended() const {
    return detail::query<int>(frit_event_has_ended, get()) != 0;
  }
};

/// The threads of a stream on the CPU, as `frit_stream_create_with_threads` takes them.
struct thread_options {
  int limit = 0;
  frit_thread_source_t source = frit_threads_own;
};

/// A queue of runs on one engine. The last handle to go waits for them.
class stream : public handle<frit_stream_t> {
 public:
  /// At most one order, which is in order by default, and any of the others.
  enum class flags : unsigned {  // NOLINT(performance-enum-size): it has the C enum's size.
    in_order = frit_stream_in_order,
    out_of_order = frit_stream_out_of_order,
    profiling = frit_stream_profiling,
    replaying = frit_stream_replaying,
    trusting = frit_stream_trusting,
    default_flags = frit_stream_default_flags,
  };

  using handle::handle;
  /// Empty.
  stream() = default;
  explicit stream(const engine& owner, flags mode = flags::default_flags)
      : handle(detail::create(frit_stream_create, owner.get(), static_cast<unsigned>(mode))) {}
  stream(const engine& owner, flags mode, thread_options threads)
      : handle(detail::create(frit_stream_create_with_threads, owner.get(),
                              static_cast<unsigned>(mode), threads.source, threads.limit)) {}
  /// Its kernels run on `pool`, which must outlast it.
  template <thread_pool Pool>
  stream(const engine& owner, flags mode, Pool& pool) {
    const auto parallel_for = [](void* context, int count, frit_task_t task, void* work) {
      const task_set tasks{task, work};
      detail::call_back([&] { static_cast<Pool*>(context)->parallel_for(count, tasks); });
    };
    const frit_thread_pool_t threads{detail::untyped(pool), static_cast<int>(pool.thread_count()),
                                     parallel_for};
    reset(detail::create(frit_stream_create_with_thread_pool, owner.get(),
                         static_cast<unsigned>(mode), &threads));
  }

  /// Queues its runs on the caller's CUstream or hipStream_t, which must outlast it. Null is the
  /// default stream. The last handle to go does not wait.
  [[nodiscard]] static stream wrap(const engine& owner, void* native,
                                   flags mode = flags::default_flags) {
    return stream(
        detail::create(frit_stream_wrap, owner.get(), static_cast<unsigned>(mode), native));
  }
  /// The CUstream or hipStream_t of an in-order stream on a GPU.
  [[nodiscard]] void* get_native() const {
    return detail::query<void*>(frit_stream_get_native, get());
  }

  /// What it is given from now on starts after `earlier`. The call may block for that.
  void follow(const event& earlier) const {
    detail::check(frit_stream_follow(get(), earlier.get()));
  }

  /// A weak handle, which lasts as long as the stream.
  engine get_engine() const {
    return engine(detail::query<frit_engine_t>(frit_stream_get_engine, get()), /*weak=*/true);
  }
  /// From any thread: the runs given so far fail before their next kernel.
  void cancel() const { detail::check(frit_stream_cancel(get())); }
  /// Blocks until all the runs given to the stream have ended. If any failed in the background
  /// since the last wait, it fails as the first of them did.
  stream& wait() {
    detail::check(frit_stream_wait(get()));
    return *this;
  }
};

FRIT_DEFINE_BITMASK_OPS(stream::flags)

/// As `frit_stream_create` takes them.
[[nodiscard]] constexpr unsigned convert_to_c(stream::flags mode) {
  return static_cast<unsigned>(mode);
}

/// One kernel of one run. The times are in nanoseconds.
struct kernel_time {
  std::string name;
  int64_t start = 0;  ///< A reading of `std::chrono::steady_clock`.
  int64_t duration = 0;
};

/// The kernels of the runs that have ended well on a profiling stream, in order of submission.
[[nodiscard]] inline std::vector<kernel_time> get_kernel_times(const stream& queue) {
  std::vector<frit_kernel_time_t> kept(
      detail::query<size_t>(frit_stream_get_kernel_times, queue.get(), size_t{0}, nullptr));
  const auto count =
      detail::query<size_t>(frit_stream_get_kernel_times, queue.get(), kept.size(), kept.data());
  if (count < kept.size()) kept.resize(count);

  std::vector<kernel_time> times;
  for (const auto& [name, start, duration] : kept) times.push_back({name, start, duration});
  return times;
}

/// Forgets those times.
inline void reset_profiling(const stream& queue) {
  detail::check(frit_stream_reset_profiling(queue.get()));
}

// NOLINTNEXTLINE(performance-enum-size): it has the size of oneDNN's.
enum class profiling_data_kind { undef = 0, time = 1 };

/// Only the durations, as oneDNN gives them.
inline std::vector<uint64_t> get_profiling_data(const stream& queue, profiling_data_kind kind) {
  if (kind != profiling_data_kind::time) {
    detail::fail(frit_invalid_arguments, "the only kind of profiling data is 'time'");
  }
  std::vector<uint64_t> durations;
  for (const kernel_time& kernel : get_kernel_times(queue)) {
    durations.push_back(static_cast<uint64_t>(kernel.duration));
  }
  return durations;
}

}  // namespace frit
