#include "support/interrupt.hpp"

#include <optional>
#include <stdexcept>

namespace frit::impl {
namespace {

thread_local InterruptCheck threads_check;
/// The first poll sets it, so that a call which never polls reads no clock.
thread_local std::optional<std::chrono::steady_clock::time_point> next_check;

}  // namespace

void set_interrupt_check(InterruptCheck check) {
  threads_check = check;
  next_check.reset();
}

void poll_interrupt() {
  if (threads_check.function == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (!next_check) next_check = now + kInterruptInterval;
  if (now < *next_check) return;
  next_check = now + kInterruptInterval;
  // The host's function may call Frit, and set another check while it does.
  const InterruptCheck check = threads_check;
  const bool should_end = check.function(check.context) != 0;
  threads_check = check;
  if (should_end) throw std::runtime_error("the call was interrupted");
}

}  // namespace frit::impl
