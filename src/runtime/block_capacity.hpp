#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/device.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {

/// The capacity of the block that a pool gives for `bytes`. There are eight capacities to each
/// doubling, so that a size that varies a little finds its block again. A size that no machine has
/// room for is an `Error`.
[[nodiscard]] inline int64_t block_capacity(int64_t bytes) {
  constexpr int64_t kMaxBytes = int64_t{1} << 56;
  require(bytes >= 0 && bytes <= kMaxBytes, Status::OutOfMemory, "cannot allocate {} bytes", bytes);
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
  return round_up(std::max<int64_t>(bytes, 1), std::max(power / 8, kMemoryAlignment));
}

}  // namespace frit::impl
