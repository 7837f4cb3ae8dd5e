// Integer arithmetic on sizes.
#pragma once

#include <cstdint>

#include "support/error.hpp"

namespace frit::impl {

/// Rounds towards minus infinity. `divisor` is positive.
[[nodiscard]] constexpr int64_t floor_div(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

/// The remainder of `floor_div`, in [0, divisor).
[[nodiscard]] constexpr int64_t floor_mod(int64_t value, int64_t divisor) {
  const int64_t remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

[[nodiscard]] constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value / divisor) + (value % divisor > 0 ? 1 : 0);
}

[[nodiscard]] constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

[[nodiscard]] inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Status::InvalidShape, "a size overflows 64 bits: {} + {}", a, b);
  }
  return sum;
}

[[nodiscard]] inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Status::InvalidShape, "a size overflows 64 bits: {} * {}", a, b);
  }
  return product;
}

}  // namespace frit::impl
