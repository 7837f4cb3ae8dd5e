// Interval arithmetic that saturates.
#pragma once

#include <cstdint>
#include <limits>

namespace frit::impl {

inline constexpr int64_t kUnboundedBelow = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kUnboundedAbove = std::numeric_limits<int64_t>::max();

/// Inclusive bounds.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;
};

[[nodiscard]] Interval operator+(Interval a, Interval b);
[[nodiscard]] Interval operator*(Interval a, Interval b);
/// A divisor below 1 counts as 1.
[[nodiscard]] Interval floor_div(Interval value, Interval divisor);
[[nodiscard]] Interval floor_mod(Interval value, Interval divisor);

}  // namespace frit::impl
