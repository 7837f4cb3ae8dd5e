#include "math/exponential.hpp"

#include <cmath>
#include <numbers>

#include "math/coefficients.hpp"

namespace frit::impl::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// x - count * log(2)
Value subtract_ln2(Value x, Value count) {
  for (const double piece : kLn2.of(x)) x = mul_add(count, -piece, x);
  return x;
}

/// Powers of two beyond this one, or its reciprocal, round to infinity or 0.
int exponent_limit(Value x) {
  return exponent_bias(x) + mantissa_bits(x) + 4;
}

/// Bounds an `x` that counts `per_doubling` for each power of two. At the lower bound the factors
/// of a `WideExponent` are 0, so very negative arguments give 0 without a slow underflow.
Value clamp_exponent(Value x, double per_doubling) {
  return clamp(x, -2 * exponent_bias(x) * per_doubling, exponent_limit(x) * per_doubling);
}

/// exp(x) = leading * last_factor, where only this product can overflow.
struct SplitExp {
  Value leading;
  Value last_factor;
};

/// exp(x - count * log(2)), where that difference is small.
Value reduced_exp(Value x, Value count) {
  const Value r = subtract_ln2(x, count);
  return mul_add(mul_add(polynomial(r, kExp), r, 1), r, 1);
}

SplitExp split_exp(Value x) {
  x = clamp_exponent(x, ln2);
  const WideExponent exponent = nearest_wide_exponent(x, log2e);
  return {reduced_exp(x, exponent.number) * exponent.first_factor, exponent.second_factor};
}

/// The same bits as `split_exp` leads to. The selection masks the scaling, which therefore has no
/// slow underflow either.
Value exp_by_scaling(Value x) {
  const double limit = exponent_limit(x) * ln2;
  const Value bounded = min(x, limit);
  const Value count = nearest_wide_exponent(bounded, log2e).number;
  return select(x < -limit, 0, x.builder->scale(reduced_exp(bounded, count), count));
}

}  // namespace

Value exp(Value x, Features features) {
  if (byte_size(x.element(), x.lanes()) == features.scaled_bytes) return exp_by_scaling(x);
  const auto [leading, last_factor] = split_exp(x);
  return leading * last_factor;
}

Value half_exp(Value x) {
  const auto [leading, last_factor] = split_exp(x);
  return leading * (last_factor * 0.5);
}

Value exp2(Value x) {
  x = clamp_exponent(x, 1);
  const WideExponent exponent = nearest_wide_exponent(x, 1);
  const Value r = x - exponent.number;
  return mul_add(polynomial(r, kExp2), r, 1) * exponent.first_factor * exponent.second_factor;
}

// The estimate errs by 2.5 ULP, and the two roundings of its operand add at most 0.7. Outside the
// range of `count`, the operand takes the rest: the product then underflows or overflows.
Value exp_by_estimate(Value x) {
  const Whole count = nearest_normal_exponent(x, log2e);
  const double leading = static_cast<float>(log2e);
  const Value r = mul_add(x, log2e - leading, mul_add(x, leading, -count.number));
  return x.builder->estimate(lane::Estimated::Exp2, r) * count.power_of_two();
}

Value exp2_by_estimate(Value x) {
  x = clamp_exponent(x, 1);
  const WideExponent exponent = nearest_wide_exponent(x, 1);
  const Value reduced = x.builder->estimate(lane::Estimated::Exp2, x - exponent.number);
  return reduced * exponent.first_factor * exponent.second_factor;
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
