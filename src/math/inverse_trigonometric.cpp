#include "math/inverse_trigonometric.hpp"

#include "math/coefficients.hpp"

namespace frit::impl::math {
namespace {

/// share * pi - angle, where `share` is a power of two.
Value subtract_from_pi(double share, Value angle) {
  const std::span<const double> pieces = kPi.of(angle);
  return (share * pieces[0] - angle) + share * pieces[1];
}

/// asin(|x|) where |x| <= 1 / 2, and acos(|x|) = 2 asin(sqrt((1 - |x|) / 2)) elsewhere.
struct ReducedArcsine {
  Value is_small;
  Value angle;
};

ReducedArcsine reduce_arcsine(Value x) {
  const Value a = abs(x);
  const Value is_small = a <= 0.5;
  const Value square = select(is_small, a * a, mul_add(a, -0.5, 0.5));
  const Value leading = select(is_small, a, sqrt(square) * 2);
  return {is_small, mul_add(leading, square * polynomial(square, kAsin), leading)};
}

}  // namespace

Value asin(Value x) {
  const auto [is_small, angle] = reduce_arcsine(x);
  return copy_sign(select(is_small, angle, subtract_from_pi(0.5, angle)), x);
}

Value acos(Value x) {
  const auto [is_small, angle] = reduce_arcsine(x);
  const Value near_end = select(x < 0, subtract_from_pi(1, angle), angle);
  return select(is_small, subtract_from_pi(0.5, copy_sign(angle, x)), near_end);
}

Value atan(Value x) {
  const Value a = abs(x);
  const Value angle = odd_series(min(a, 1 / a), kAtan);
  return copy_sign(select(a > 1, subtract_from_pi(0.5, angle), angle), x);
}

Value atan2(Value y, Value x) {
  const Value rise = abs(y);
  const Value run = abs(x);
  const Value steep = rise > run;
  const Value quotient = select(steep, run, rise) / select(steep, rise, run);
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const Value ratio = select(equal(rise, run), select(equal(run, 0), run, 1), quotient);
  const Value angle = odd_series(ratio, kAtan);
  const Value if_steep = subtract_from_pi(0.5, copy_sign(angle, x));
  const Value if_flat = select(signed_bits(x) < 0, subtract_from_pi(1, angle), angle);
  return copy_sign(select(steep, if_steep, if_flat), y);
}

}  // namespace frit::impl::math
