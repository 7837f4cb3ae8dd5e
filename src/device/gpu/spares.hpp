// Objects of the driver that are lent out again and again, since making one is a slow call.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "device/gpu/context.hpp"

namespace frit::impl::gpu {

/// Safe to use from many threads.
template <class Item>
class Spares {
 public:
  /// Some new items, and the object of the driver that holds them.
  struct Batch {
    Owned owner;
    std::vector<Item*> items;
  };
  struct GiveBack {
    Spares* spares = nullptr;
    void operator()(Item* item) const noexcept {
      const std::scoped_lock lock(spares->mutex_);
      spares->unused_.push_back(item);
    }
  };
  using Lent = std::unique_ptr<Item, GiveBack>;

  explicit Spares(std::function<Batch()> make) : make_(std::move(make)) {}

  [[nodiscard]] Lent take() {
    const std::scoped_lock lock(mutex_);
    if (unused_.empty()) {
      Batch batch = make_();
      unused_.reserve(count_ + batch.items.size());  // Giving one back must not allocate.
      owners_.push_back(std::move(batch.owner));
      unused_.assign(batch.items.begin(), batch.items.end());
      count_ += batch.items.size();
    }
    Lent item(unused_.back(), GiveBack{this});
    unused_.pop_back();
    return item;
  }

 private:
  std::function<Batch()> make_;
  std::mutex mutex_;
  std::vector<Owned> owners_;
  std::vector<Item*> unused_;
  size_t count_ = 0;
};

/// The events that mark the ends of runs. Taking one needs a `Scope`.
using SpareEvents = Spares<void>;
[[nodiscard]] SpareEvents::Batch new_spare_event(const Context& context);

/// Where kernels record an index out of range. The records are in the host's memory, at the same
/// address for the device, so a run needs no copy to clear or to fetch them.
using FaultRecords = Spares<Fault>;
[[nodiscard]] FaultRecords::Batch new_fault_records(const Context& context);

}  // namespace frit::impl::gpu
