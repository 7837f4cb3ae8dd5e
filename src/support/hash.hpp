#pragma once

#include <cstdint>

namespace frit::impl {

/// Folds `value` into `seed`. For hash tables; the same in every process.
[[nodiscard]] constexpr uint64_t hash_combine(uint64_t seed, uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t mixed = (seed + kGoldenRatio + (value ^ (seed << 7))) * kGoldenRatio;
  return mixed ^ (mixed >> 32);
}

}  // namespace frit::impl
