// Ending a run from another thread.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/run_error.hpp"

namespace frit::impl {

/// One run's view of a counter that goes up whenever its runs so far are to end.
class Cancellation {
 public:
  /// Of a run that nobody can cancel.
  Cancellation() = default;
  /// `requests` must outlast the run.
  explicit Cancellation(const std::atomic<uint64_t>& requests)
      : requests_(&requests), earlier_requests_(requests.load(std::memory_order_relaxed)) {}

  /// Throws if the run is cancelled.
  void poll() const {
    if (requests_ == nullptr || requests_->load(std::memory_order_relaxed) == earlier_requests_) {
      return;
    }
    throw RunError(RunError::Cause::Cancelled, "the run was cancelled");
  }

 private:
  const std::atomic<uint64_t>* requests_ = nullptr;
  uint64_t earlier_requests_ = 0;
};

}  // namespace frit::impl
