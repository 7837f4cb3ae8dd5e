// Times the launches of a run on the host.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "runtime/executable.hpp"

namespace frit::impl {

[[nodiscard]] inline int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Adds its own life to the time of a launch, if there are `times`.
class Stopwatch {
 public:
  Stopwatch(std::span<KernelTime> times, size_t step)
      : time_(times.empty() ? nullptr : &times[step]) {
    if (time_ == nullptr) return;
    start_ = steady_nanoseconds();
    if (time_->start == 0) time_->start = start_;
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (time_ != nullptr) time_->duration += steady_nanoseconds() - start_;
  }

 private:
  KernelTime* time_;
  int64_t start_ = 0;
};

}  // namespace frit::impl
