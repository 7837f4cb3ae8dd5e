// Does work in the background, on the process's threads, in the order that its events demand.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace frit::impl {

class Scheduler;

/// The end of a run on an accelerator. Its functions are those of `Event`.
class DeviceEvent {
 public:
  virtual ~DeviceEvent() = default;

  [[nodiscard]] virtual bool has_ended() noexcept = 0;
  virtual void wait() noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr failure() noexcept = 0;
};

/// The end of a job, or of a run on an accelerator. Copies refer to the same one, and many threads
/// may use it.
class Event {
 public:
  /// One that has already ended well.
  Event() = default;
  explicit Event(std::shared_ptr<DeviceEvent> on_device) : on_device_(std::move(on_device)) {}

  /// In a forked child, a job that the parent had not finished has ended, and failed.
  [[nodiscard]] bool has_ended() const noexcept;
  /// Blocks until the job has ended.
  void wait() const noexcept;
  /// The same, but it gives up on a job after `limit`, and then gives false. The work that an
  /// accelerator has been given always ends, so there the limit is not needed, and not kept.
  [[nodiscard]] bool wait_for(std::chrono::nanoseconds limit) const noexcept;
  /// Once it has ended: what the job threw, or null.
  [[nodiscard]] std::exception_ptr failure() const noexcept;
  void wait_and_rethrow() const {
    wait();
    if (const std::exception_ptr thrown = failure()) std::rethrow_exception(thrown);
  }
  /// Null for the end of a job.
  [[nodiscard]] DeviceEvent* on_device() const { return on_device_.get(); }

 private:
  friend Scheduler;
  struct State;

  std::shared_ptr<State> state_;
  std::shared_ptr<DeviceEvent> on_device_;
};

/// Calls `work` once all of `after` have ended. If one of them failed, the job skips its work and
/// fails alike. `work` is destroyed before the job ends. Up to `threads` jobs run at once.
[[nodiscard]] Event add_job(std::function<void()> work, std::vector<Event> after, int threads);

}  // namespace frit::impl
