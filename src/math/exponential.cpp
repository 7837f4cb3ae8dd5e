#include "math/exponential.hpp"

#include <cmath>
#include <numbers>

#include "math/coefficients.hpp"

namespace frit::impl::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// x - count * step * log(2), where `step` is a power of two.
Value subtract_ln2(Value x, Value count, double step = 1) {
  for (const double piece : kLn2.of(x)) x = mul_add(count, -step * piece, x);
  return x;
}

/// exp(x) = significand * root * root
struct SplitExp {
  Value significand;
  Value root;
};

/// Reduces by log(4) instead of log(2). That costs one term more, but then the square root of the
/// scale is a single normal number, which covers overflow and gradual underflow. At the lower clamp
/// it is 0, so that very negative arguments give 0 without an underflow, which is slow.
SplitExp split_exp(Value x) {
  const int bias = exponent_bias(x);
  x = clamp(x, -2 * bias * ln2, (bias + 3) * ln2);
  const Whole count = nearest_whole(x, like(x, log2e / 2));
  const Value r = subtract_ln2(x, count.number, 2);
  return {mul_add(mul_add(polynomial(r, kExp), r, 1), r, 1), count.power_of_two()};
}

/// Powers of two beyond this one, or its reciprocal, round to infinity or 0.
int exponent_limit(Value x) {
  return exponent_bias(x) + mantissa_bits(x) + 4;
}

}  // namespace

Value exp(Value x) {
  const auto [significand, root] = split_exp(x);
  return significand * root * root;
}

Value half_exp(Value x) {
  const auto [significand, root] = split_exp(x);
  return significand * root * (root * 0.5);
}

Value exp2(Value x) {
  // At the lower clamp one factor of `scale` is 0, as in `split_exp`.
  x = clamp(x, -2 * exponent_bias(x), exponent_limit(x));
  const Whole count = nearest_whole(x);
  const Value r = x - count.number;
  return scale(mul_add(polynomial(r, kExp2), r, 1), count.integer());
}

Value expm1(Value x) {
  const int precision = mantissa_bits(x) + 1;
  const Value bounded = clamp(x, -precision, (exponent_bias(x) + 1.25) * ln2);
  const Whole count = nearest_whole(bounded, like(x, log2e));
  const Value reduced = series(subtract_ln2(bounded, count.number), kExpm1);
  // The scale itself can overflow where the result does not, so this computes half of the result.
  const Value half_scale = power_of_two(x, count.integer() - 1);
  const Value half = mul_add(half_scale, reduced, half_scale - 0.5);
  return select(abs(x) < std::ldexp(1, -precision), x, half + half);
}

Value moderate_expm1(Value x) {
  const Whole count = nearest_whole(x, like(x, log2e));
  const Value reduced = series(mul_add(count.number, -ln2, x), kExpm1);
  const Value factor = count.power_of_two();
  return mul_add(factor, reduced, factor - 1);
}

Scaled precise_exp(DoubleWord x) {
  const double limit = exponent_limit(x.high) * ln2;
  const Value high = clamp(x.high, -limit, limit);
  const Value low = select(equal(high, x.high), x.low, 0);
  const Whole count = nearest_whole(high, like(high, log2e));
  const std::span<const double> pieces = kLn2.of(high);
  const DoubleWord r =
      exact_sum(mul_add(count.number, -pieces[0], high), mul_add(count.number, -pieces[1], low));

  const DoubleWord linear = exact_sum(like(high, 1), r.high);
  const Value small_terms = mul_add(r.low, linear.high, linear.low);
  const Value tail = mul_add(r.high * r.high, polynomial(r.high, kExpm1), small_terms);
  return {linear.high + tail, count.integer()};
}

}  // namespace frit::impl::math
