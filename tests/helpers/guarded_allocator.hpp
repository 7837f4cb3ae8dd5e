#pragma once

#include <cstddef>
#include <cstdint>
#include <list>

#include "helpers/guarded_pages.hpp"
#include "runtime/device.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {

/// Puts one end of each block as near to a guard page as its alignment allows. It is for one
/// thread, and its blocks last as long as it does.
class GuardedAllocator final : public Allocator {
 public:
  /// A block above `most_bytes` is an `Error`.
  explicit GuardedAllocator(Guard guard, int64_t most_bytes = INT64_MAX)
      : guard_(guard), most_bytes_(most_bytes) {}

  [[nodiscard]] Memory allocate(int64_t bytes) override {
    require(bytes <= most_bytes_, Status::OutOfMemory, "{} bytes are too many for a test", bytes);
    const GuardedPages& pages = blocks_.emplace_back(round_up(bytes, kMemoryAlignment));
    return {pages.block(guard_), Release{this, bytes}};
  }

 private:
  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}

  Guard guard_;
  int64_t most_bytes_;
  std::list<GuardedPages> blocks_;
};

}  // namespace frit::impl::testing
