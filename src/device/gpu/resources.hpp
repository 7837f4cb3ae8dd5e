#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/gpu/context.hpp"
#include "device/gpu/pool.hpp"
#include "device/gpu/replays.hpp"
#include "device/gpu/spares.hpp"
#include "device/gpu/timeline.hpp"

namespace frit::impl::gpu {

/// The pools of one device. A run on any of its queues may use the memory of any of them.
class Pools {
 public:
  void add(const std::shared_ptr<Pool>& pool) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(pools_, [](const std::weak_ptr<Pool>& known) { return known.expired(); });
    pools_.push_back(pool);
  }

  [[nodiscard]] std::vector<std::shared_ptr<Pool>> all() {
    std::vector<std::shared_ptr<Pool>> alive;
    const std::scoped_lock lock(mutex_);
    for (const std::weak_ptr<Pool>& known : pools_) {
      if (std::shared_ptr<Pool> pool = known.lock()) alive.push_back(std::move(pool));
    }
    return alive;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Pool>> pools_;
};

/// What the queues of one device share.
struct Resources {
  Context context;
  std::unique_ptr<MatmulLibrary> matmuls = context.driver->matmul_library(context);
  FaultRecords fault_records{[this] { return new_fault_records(context); }};
  SpareEvents events{[this] { return new_spare_event(context); }};
  Timeline timeline{context};
  Replays replays{context};
  Pools pools{};
};

}  // namespace frit::impl::gpu
