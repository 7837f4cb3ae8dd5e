#include "symbolic/interval.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

namespace frit::impl {
namespace {

bool is_unbounded(int64_t bound) {
  return bound == kUnboundedBelow || bound == kUnboundedAbove;
}

/// The sum of two bounds on the side whose missing bound is `unbounded`.
int64_t add_bounds(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  const bool lost = is_unbounded(a) || is_unbounded(b) || __builtin_add_overflow(a, b, &sum);
  return lost ? unbounded : sum;
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &product)) {
    return product;
  }
  return (a < 0) == (b < 0) ? kUnboundedAbove : kUnboundedBelow;
}

/// Only the side's own `unbounded` stands for a missing bound. The other is a number like any.
int64_t divide_bound(int64_t bound, int64_t divisor, int64_t unbounded) {
  return bound == unbounded ? bound : floor_div(bound, std::max<int64_t>(divisor, 1));
}

}  // namespace

Interval operator+(Interval a, Interval b) {
  return {add_bounds(a.min, b.min, kUnboundedBelow), add_bounds(a.max, b.max, kUnboundedAbove)};
}

Interval operator*(Interval a, Interval b) {
  const auto [least, greatest] =
      std::minmax({multiply_bounds(a.min, b.min), multiply_bounds(a.min, b.max),
                   multiply_bounds(a.max, b.min), multiply_bounds(a.max, b.max)});
  return {least, greatest};
}

Interval floor_div(Interval value, Interval divisor) {
  return {divide_bound(value.min, value.min < 0 ? divisor.min : divisor.max, kUnboundedBelow),
          divide_bound(value.max, value.max < 0 ? divisor.max : divisor.min, kUnboundedAbove)};
}

Interval floor_mod(Interval value, Interval divisor) {
  const int64_t below_divisor =
      divisor.max == kUnboundedAbove ? kUnboundedAbove : std::max<int64_t>(divisor.max, 1) - 1;
  return {0, value.min >= 0 ? std::min(value.max, below_divisor) : below_divisor};
}

}  // namespace frit::impl
