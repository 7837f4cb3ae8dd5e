#pragma once

#include <atomic>
#include <exception>

namespace frit::impl {

/// A team's job must not throw. This carries the first exception of its members to the leader.
class FirstFailure {
 public:
  template <class Work>
  void guard(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      if (!has_happened_.exchange(true)) exception_ = std::current_exception();
    }
  }

  [[nodiscard]] bool has_happened() const { return has_happened_; }
  /// For the leader, once the job has ended.
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<bool> has_happened_ = false;
  std::exception_ptr exception_;
};

}  // namespace frit::impl
