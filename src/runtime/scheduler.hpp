// Does work in the background, in the order that its events demand. One set of threads serves the
// whole process, both whole jobs and the shares of their kernels, so overlapping runs never crowd
// the cores. Idle threads sleep.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/device.hpp"

namespace frit::impl {

class Scheduler;

/// The end of a job. Copies refer to the same one, and many threads may use it.
class Event {
 public:
  /// One that has already ended well.
  Event() = default;

  /// In a forked child, a job that the parent had not finished has ended, and failed.
  [[nodiscard]] bool has_ended() const noexcept;
  /// Blocks until the job has ended.
  void wait() const noexcept;
  /// Once it has ended: what the job threw, or null.
  [[nodiscard]] std::exception_ptr failure() const noexcept;

 private:
  friend Scheduler;
  struct State;

  std::shared_ptr<State> state_;
};

/// Calls `work` once all of `after` have ended. If one of them failed, the job skips its work and
/// fails alike. `work` is destroyed before the job ends. The scheduler grows to `threads` threads.
[[nodiscard]] Event add_job(std::function<void()> work, std::vector<Event> after, int threads);

/// For use in a job: it shares tasks between the job's thread and those that are idle.
[[nodiscard]] std::unique_ptr<ThreadPool> make_scheduler_pool(int threads);

}  // namespace frit::impl
