// The events that mark the ends of runs. Making and destroying one are calls of the driver, so
// each serves again.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/gpu/context.hpp"

namespace frit::impl::gpu {

/// Safe to use from many threads.
class SpareEvents {
 public:
  struct GiveBack {
    SpareEvents* events = nullptr;
    void operator()(Handle event) const noexcept {
      const std::scoped_lock lock(events->mutex_);
      events->unused_.push_back(event);
    }
  };
  using Lent = std::unique_ptr<void, GiveBack>;

  explicit SpareEvents(const Context& context) : context_(context) {}

  /// It needs a `Scope`.
  [[nodiscard]] Lent take() {
    const std::scoped_lock lock(mutex_);
    if (unused_.empty()) {
      all_.push_back(new_event(context_, kEventDisableTiming));
      unused_.reserve(all_.capacity());  // Giving one back must not allocate.
      unused_.push_back(all_.back().get());
    }
    Lent event(unused_.back(), GiveBack{this});
    unused_.pop_back();
    return event;
  }

 private:
  const Context& context_;
  std::mutex mutex_;
  std::vector<Owned> all_;
  std::vector<Handle> unused_;
};

}  // namespace frit::impl::gpu
