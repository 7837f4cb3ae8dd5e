#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/accelerator.hpp"
#include "runtime/executable.hpp"
#include "runtime/scheduler.hpp"

namespace frit::impl {

/// The arguments of a run, borrowed for the call that submits it.
struct Run {
  const std::shared_ptr<const Executable>& executable;
  std::span<const TensorRef> inputs;
  std::span<const TensorRef> outputs;
  std::span<const NamedSize> named;
  const TensorRef* workspace = nullptr;
  std::span<const Event> after;    ///< It starts once these have ended, unless one failed.
  std::span<const Tensor> owners;  ///< A run that is queued keeps their memory alive.
  /// As in `RunContext`. If there are any, the call waits until the run has made them.
  std::span<std::optional<Tensor>> late_outputs;
};

/// A queue of runs. On the host and in order, each takes place within `submit`; else in the
/// background. Safe to use from many threads.
class Stream {
 public:
  struct Options {
    bool out_of_order = false;
    bool profiling = false;
    bool replaying = false;            ///< As in `Queue::Options`.
    bool trusting = false;             ///< See `RunContext::checks_places`.
    std::unique_ptr<ThreadPool> pool;  ///< Null for the default one.
    std::optional<void*> native;       ///< The caller's stream of an accelerator's driver.
  };

  /// `allocator` must outlast the stream.
  Stream(Device& device, Allocator& allocator, Options options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  /// Waits for the runs, and drops their failures, unless they are on the caller's native stream.
  ~Stream();

  /// Whether a run needs its `owners`. An accelerator tracks the use of its memory by itself.
  [[nodiscard]] bool queues_on_host() const { return options_.out_of_order && !queue_; }
  [[nodiscard]] void* native() const;
  [[nodiscard]] RunContext context() const {
    return {.allocator = &allocator_,
            .pool = options_.pool ? options_.pool.get() : &default_pool(),
            .cancellation = Cancellation(cancel_requests_),
            .checks_places = !queue_ || !options_.trusting};
  }

  /// Arguments that do not fit are an `Error`. So is any other failure within the call.
  Event submit(const Run& run) {
    if (queue_) return submit_to_device(run);
    if (options_.out_of_order && run.late_outputs.empty()) return enqueue(run);
    if (options_.profiling || !run.after.empty()) {
      run_in_order(run);
    } else {
      run.executable->run(run.inputs, run.outputs, run.named, context_for(run));
    }
    return {};
  }

  /// The runs submitted so far fail before their next launch or iteration.
  void cancel() { ++cancel_requests_; }

  /// Blocks until the runs submitted so far have ended. Throws the failure of the first of them
  /// that failed since the last `wait`.
  void wait();
  /// The runs that are submitted from now on start after `event`. The call may block for it.
  void follow(const Event& event);
  /// Waits as `wait` does, and then copies the elements. Both tensors have one type and layout.
  void copy(const Tensor& source, const Tensor& destination);

  /// Of the runs that ended well, in order of submission. They last until `reset_profiling`.
  [[nodiscard]] std::vector<const KernelTime*> kernel_times();
  void reset_profiling();

 private:
  struct Record {
    Event end;
    std::vector<KernelTime> times;
  };
  /// A record keeps its address as it moves between lists, and moving it cannot fail.
  using Records = std::list<Record>;

  [[nodiscard]] RunContext context_for(const Run& run) const {
    RunContext given = context();
    given.workspace = run.workspace;
    given.late_outputs = run.late_outputs;
    return given;
  }
  [[nodiscard]] Records new_record(const Executable& executable) const;
  void run_in_order(const Run& run);
  [[nodiscard]] Event enqueue(const Run& run);
  [[nodiscard]] Event submit_to_device(const Run& run);
  void drain() noexcept;
  /// Takes the oldest runs off `queued_`, as far as they have ended. The mutex must be held.
  void retire() noexcept;

  Device& device_;
  std::unique_ptr<Queue> queue_;  ///< Null for a device that works on the host.
  Allocator& allocator_;
  Options options_;
  Records queued_;
  uint64_t retired_count_ = 0;
  Records timed_;
  std::exception_ptr failure_;
  std::atomic<uint64_t> cancel_requests_ = 0;
};

}  // namespace frit::impl
