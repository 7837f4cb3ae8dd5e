// Ending a long call early, as for Ctrl-C. Loops that can run for long poll, and the host decides.
#pragma once

#include <chrono>

namespace frit::impl {

/// Whether the work of a thread should end: it should if `function(context)` is not 0.
struct InterruptCheck {
  int (*function)(void* context) = nullptr;
  void* context = nullptr;
};

/// The least time between two calls of a check, which may have to wait for a lock of the host's.
inline constexpr std::chrono::milliseconds kInterruptInterval(25);

/// For the calling thread. A thread starts without one. It is cheap enough to call for each run.
void set_interrupt_check(InterruptCheck check);

/// Throws if the calling thread's check says so. The exception is no `Error`, so that nothing takes
/// it for a refusal and tries something else. It is cheap enough to call for each node of a graph.
void poll_interrupt();

}  // namespace frit::impl
