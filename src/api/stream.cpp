// Streams, their events and their times, and the caller's thread pool.
#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/handles.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

class CallersPool final : public ThreadPool {
 public:
  explicit CallersPool(const frit_thread_pool_t& pool) : pool_(pool) {
    require(pool.parallel_for != nullptr, Status::InvalidArguments,
            "a thread pool needs a 'parallel_for'");
    require(pool.thread_count >= 1, Status::InvalidArguments,
            "a thread pool needs at least 1 thread, but has {}", pool.thread_count);
  }

  [[nodiscard]] int thread_count() const override { return pool_.thread_count; }
  void parallel_for(int count, Task task, void* work) const override {
    pool_.parallel_for(pool_.context, count, task, work);
  }

 private:
  frit_thread_pool_t pool_;
};

void check_flags(unsigned flags) {
  constexpr unsigned kBothOrders = frit_stream_in_order | frit_stream_out_of_order;
  constexpr unsigned kKnown = kBothOrders | frit_stream_profiling;
  require(flags != 0 && (flags & ~kKnown) == 0, Status::InvalidArguments,
          "a stream's flags must be made of in_order (1), out_of_order (2) and profiling (4), but "
          "are {}",
          flags);
  require((flags & kBothOrders) != kBothOrders, Status::InvalidArguments,
          "a stream cannot be both in_order and out_of_order");
}

frit_stream* new_stream(frit_engine& engine, unsigned flags, Stream::Options options = {}) {
  check_flags(flags);
  options.out_of_order = (flags & frit_stream_out_of_order) != 0;
  options.profiling = (flags & frit_stream_profiling) != 0;
  auto* stream = new frit_stream{.engine = &engine,
                                 .stream{engine.device, engine.allocator(), std::move(options)}};
  ++engine.owners;
  return stream;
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

frit_status_t frit_event_wait(frit_event_t event) {
  return guard([&] { argument(event, "event").event.wait_and_rethrow(); });
}

frit_status_t frit_event_has_ended(frit_event_t event, int* answer) {
  return guard(
      [&] { argument(answer, "answer") = argument(event, "event").event.has_ended() ? 1 : 0; });
}

frit_status_t frit_event_destroy(frit_event_t event) {
  delete event;
  return frit_success;
}
