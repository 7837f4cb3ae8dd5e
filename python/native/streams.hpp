// Engines, streams and events.
#pragma once

#include <nanobind/nanobind.h>
#include <frit/frit.hpp>

#include <cstdint>
#include <optional>
#include <utility>

#include "callbacks.hpp"
#include "gil.hpp"

namespace frit::python {

/// Its queued runs keep it alive, so its end never blocks.
struct Stream {
  Stream(const engine& owner, unsigned flags, const nanobind::object& executor, int threads);
  /// Around the caller's CUstream or hipStream_t.
  Stream(const engine& owner, unsigned flags, uintptr_t native);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  std::optional<ExecutorPool> pool;
  stream queue;
};

/// The end of a run. It holds what the run uses until it has seen that end, if need be by waiting.
class Event {
 public:
  Event(event done, nanobind::object held) : done_(std::move(done)), held_(std::move(held)) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    // During the exit a run may wait for Python for ever, so what it uses is never freed.
    if (is_exiting()) held_.release();
    if (held_.is_valid()) block();
  }

  [[nodiscard]] const event& get() const { return done_; }
  bool has_ended();
  void wait();

 private:
  void block() const;
  void let_go() { std::exchange(held_, nanobind::object()); }

  event done_;
  nanobind::object held_;
};

void bind_streams(nanobind::module_& module);

}  // namespace frit::python
