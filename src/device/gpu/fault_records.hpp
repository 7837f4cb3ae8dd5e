// Where kernels record an index out of range. The records are in the host's memory, which a kernel
// touches only if it meets one, so a run needs no copy to clear or to fetch them.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/gpu/context.hpp"

namespace frit::impl::gpu {

/// Safe to use from many threads.
class FaultRecords {
 public:
  struct GiveBack {
    FaultRecords* records = nullptr;
    void operator()(Fault* record) const noexcept;
  };
  using Record = std::unique_ptr<Fault, GiveBack>;

  explicit FaultRecords(const Context& context) : context_(context) {}

  /// One that is zero, at the same address for the host and the device.
  [[nodiscard]] Record take();

 private:
  void add_page();

  const Context& context_;
  std::mutex mutex_;
  std::vector<Owned> pages_;
  std::vector<Fault*> unused_;
};

}  // namespace frit::impl::gpu
