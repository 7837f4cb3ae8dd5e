// Streams, their events and their times, and the caller's thread pool.
#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "runtime/kernel_observer.hpp"
#include "support/inline_array.hpp"
#include "threads/openmp_pool.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

/// The pool's tasks may not wait for each other, so each job is a call of its own.
class CallersTeam final : public Team {
 public:
  explicit CallersTeam(const frit_thread_pool_t& pool) : pool_(pool) {}

  void share(int members, const Job& job) override {
    Call call{job, InlineArray<bool, kUsualMembers>(members)};
    std::ranges::fill(call.has_run, false);
    pool_.parallel_for(pool_.context, members, run_task, &call);
    const auto left_out = std::ranges::count(call.has_run, false);
    require(left_out == 0, Status::RuntimeError, "the thread pool did not run {} of its {} tasks",
            left_out, members);
  }

 private:
  static constexpr size_t kUsualMembers = 128;

  struct Call {
    const Job& job;
    InlineArray<bool, kUsualMembers> has_run;
  };

  static void run_task(void* erased, int member) {
    Call& call = *static_cast<Call*>(erased);
    if (member < 0 || member >= std::ssize(call.has_run)) return;
    call.has_run[member] = true;
    call.job(member);
  }

  const frit_thread_pool_t& pool_;
};

class CallersPool final : public ThreadPool {
 public:
  explicit CallersPool(const frit_thread_pool_t& pool) : pool_(pool) {
    require(pool.parallel_for != nullptr, Status::InvalidArguments,
            "a thread pool needs a 'parallel_for'");
    require(pool.thread_count >= 1, Status::InvalidArguments,
            "a thread pool needs at least 1 thread, but has {}", pool.thread_count);
  }

  [[nodiscard]] int thread_count() const override { return pool_.thread_count; }
  void with_team(const std::function<void(Team&)>& run) const override {
    CallersTeam team(pool_);
    run(team);
  }

 private:
  frit_thread_pool_t pool_;
};

void check_flags(unsigned flags) {
  constexpr unsigned kBothOrders = frit_stream_in_order | frit_stream_out_of_order;
  constexpr unsigned kKnown =
      kBothOrders | frit_stream_profiling | frit_stream_replaying | frit_stream_trusting;
  require(flags != 0 && (flags & ~kKnown) == 0, Status::InvalidArguments,
          "a stream's flags must be made of in_order (1), out_of_order (2), profiling (4), "
          "replaying (8) and trusting (16), but are {}",
          flags);
  require((flags & kBothOrders) != kBothOrders, Status::InvalidArguments,
          "a stream cannot be both in_order and out_of_order");
}

/// Null for the default one.
std::unique_ptr<ThreadPool> pool_for(frit_thread_source_t source, int limit, unsigned flags) {
  require(limit >= 0 && limit <= kMostThreads, Status::InvalidArguments,
          "a stream's limit on threads must be from 1 to {}, or 0 for the default, but is {}",
          kMostThreads, limit);
  if (source == frit_threads_own) return limit == 0 ? nullptr : make_process_pool(limit);
  require(source == frit_threads_openmp, Status::InvalidArguments,
          "there is no source of threads with the number {}", static_cast<int>(source));
  require((flags & frit_stream_out_of_order) == 0, Status::InvalidArguments,
          "a stream on OpenMP's threads cannot be out_of_order");
  return make_openmp_pool(limit == 0 ? std::nullopt : std::optional(limit));
}

frit_stream* new_stream(frit_engine& engine, unsigned flags, Stream::Options options = {}) {
  check_flags(flags);
  options.out_of_order = (flags & frit_stream_out_of_order) != 0;
  options.profiling = (flags & frit_stream_profiling) != 0;
  options.replaying = (flags & frit_stream_replaying) != 0;
  options.trusting = (flags & frit_stream_trusting) != 0;
  auto* stream = new frit_stream{.engine = &engine,
                                 .stream{engine.device, engine.allocator(), std::move(options)}};
  ++engine.owners;
  return stream;
}

/// As `frit_set_kernel_observer` was given it.
thread_local struct {
  void (*observe)(void* context, const frit_kernel_launch_t* launch);
  void* context;
} callers_observer;

void tell_callers_observer(const Launch* launch) {
  const auto [observe, context] = callers_observer;
  if (observe == nullptr) return;  // It removed itself as the kernel began.
  if (launch == nullptr) return observe(context, nullptr);
  std::vector<const char*> ops;
  for (const std::string& op : launch->ops) ops.push_back(op.c_str());
  const frit_kernel_launch_t described{
      .name = launch->name.c_str(), .op_count = static_cast<int>(ops.size()), .ops = ops.data()};
  observe(context, &described);
}

}  // namespace

frit_status_t frit_stream_create(frit_stream_t* stream, frit_engine_t engine, unsigned flags) {
  return guard([&] {
    frit_stream_t& result = argument(stream, "stream");
    result = new_stream(argument(engine, "engine"), flags);
  });
}

frit_status_t frit_stream_create_with_thread_pool(frit_stream_t* stream, frit_engine_t engine,
                                                  unsigned flags, const frit_thread_pool_t* pool) {
  return guard([&] {
    frit_stream_t& result = argument(stream, "stream");
    result = new_stream(argument(engine, "engine"), flags,
                        {.pool = std::make_unique<CallersPool>(argument(pool, "pool"))});
  });
}

frit_status_t frit_stream_create_with_threads(frit_stream_t* stream, frit_engine_t engine,
                                              unsigned flags, frit_thread_source_t source,
                                              int limit) {
  return guard([&] {
    frit_stream_t& result = argument(stream, "stream");
    result =
        new_stream(argument(engine, "engine"), flags, {.pool = pool_for(source, limit, flags)});
  });
}

frit_status_t frit_stream_wrap(frit_stream_t* stream, frit_engine_t engine, unsigned flags,
                               void* native) {
  return guard([&] {
    frit_stream_t& result = argument(stream, "stream");
    result = new_stream(argument(engine, "engine"), flags, {.native = native});
  });
}

frit_status_t frit_stream_get_native(frit_stream_t stream, void** native) {
  return guard([&] { argument(native, "native") = argument(stream, "stream").stream.native(); });
}

frit_status_t frit_stream_follow(frit_stream_t stream, frit_event_t event) {
  return guard([&] { argument(stream, "stream").stream.follow(argument(event, "event").event); });
}

frit_status_t frit_stream_get_engine(frit_stream_t stream, frit_engine_t* engine) {
  return guard([&] { argument(engine, "engine") = argument(stream, "stream").engine; });
}

frit_status_t frit_stream_wait(frit_stream_t stream) {
  return guard([&] { argument(stream, "stream").stream.wait(); });
}

frit_status_t frit_stream_cancel(frit_stream_t stream) {
  return guard([&] { argument(stream, "stream").stream.cancel(); });
}

frit_status_t frit_stream_destroy(frit_stream_t stream) {
  if (stream == nullptr) return frit_success;
  // The last runs may still need the engine's allocator.
  frit_engine* engine = stream->engine;
  delete stream;
  return frit_engine_destroy(engine);
}

frit_status_t frit_stream_get_kernel_times(frit_stream_t stream, size_t capacity,
                                           frit_kernel_time_t* times, size_t* count) {
  return guard([&] {
    size_t& total = argument(count, "count");
    const std::vector<const KernelTime*> kept = argument(stream, "stream").stream.kernel_times();
    auto next = kept.begin();
    for (frit_kernel_time_t& time :
         array_argument(times, std::min(capacity, kept.size()), "times")) {
      const KernelTime& source = **next++;
      time = {.name = source.name.c_str(), .start = source.start, .duration = source.duration};
    }
    total = kept.size();
  });
}

frit_status_t frit_stream_reset_profiling(frit_stream_t stream) {
  return guard([&] { argument(stream, "stream").stream.reset_profiling(); });
}

frit_status_t frit_set_kernel_observer(void (*observe)(void* context,
                                                       const frit_kernel_launch_t* launch),
                                       void* context) {
  callers_observer = {observe, context};
  threads_kernel_observer = observe == nullptr ? nullptr : tell_callers_observer;
  return frit_success;
}

frit_status_t frit_event_wait(frit_event_t event) {
  return guard([&] { argument(event, "event").event.wait_and_rethrow(); });
}

frit_status_t frit_event_wait_for(frit_event_t event, int64_t nanoseconds, int* answer) {
  return guard([&] {
    int& has_ended = argument(answer, "answer");
    const std::chrono::nanoseconds limit(std::max<int64_t>(nanoseconds, 0));
    has_ended = argument(event, "event").event.wait_for(limit) ? 1 : 0;
  });
}

frit_status_t frit_event_has_ended(frit_event_t event, int* answer) {
  return guard(
      [&] { argument(answer, "answer") = argument(event, "event").event.has_ended() ? 1 : 0; });
}

frit_status_t frit_event_destroy(frit_event_t event) {
  delete event;
  return frit_success;
}
