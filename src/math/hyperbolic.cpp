#include "math/hyperbolic.hpp"

#include <numbers>

#include "math/coefficients.hpp"
#include "math/exponential.hpp"
#include "math/logarithm.hpp"

namespace frit::impl::math {
namespace {

/// log1p(argument), or log(2 x) for an `x` so large that asinh and acosh both equal that. The
/// argument holds the square of `x`, which may have overflowed there.
Value log1p_or_asymptote(Value argument, Value x) {
  const Value large = x > 0x1p30;
  const Value logarithm = log1p(select(large, x - 1, argument));
  return select(large, logarithm + std::numbers::ln2, logarithm);
}

}  // namespace

Value sinh(Value x) {
  const Value a = abs(x);
  const Value half = half_exp(a);
  return select(a < 1.5, odd_series(x, kSinh), copy_sign(half - 0.25 / half, x));
}

Value cosh(Value x) {
  const Value half = half_exp(abs(x));
  return half + 0.25 / half;
}

Value tanh(Value x) {
  constexpr double kSaturated = 20;
  const Value a = min(abs(x), kSaturated);
  const Value growth = moderate_expm1(a + a);
  return flip_sign(growth / (growth + 2), sign_bit(x));
}

Value tanh_by_estimate(Value x) {
  const Value a = abs(x);
  const Value growth = x.builder->estimate(lane::Estimated::Exp2, a * (2 * std::numbers::log2e));
  const Value deficit = x.builder->estimate(lane::Estimated::Reciprocal, growth + 1);
  // From 1 on, the deficit is small enough to hide the errors of the estimates.
  return copy_sign(select(a < 1, odd_series(a, {kTanh, {}}), mul_add(deficit, -2, 1)), x);
}

Value asinh(Value x) {
  const Value a = abs(x);
  const Value argument = a + a * a / (1 + sqrt(mul_add(a, a, 1)));
  return copy_sign(log1p_or_asymptote(argument, a), x);
}

Value acosh(Value x) {
  const Value excess = x - 1;
  const Value argument = excess + sqrt(mul_add(excess, excess, excess + excess));
  return select(x < 1, kNan, log1p_or_asymptote(argument, x));
}

Value atanh(Value x) {
  const Value a = min(abs(x), 2);  // Far outside the domain the argument would cancel to 0.
  // 2a / (1 - a), with the leading term kept clear of the division's error.
  const Value argument = mul_add((a + a) / (1 - a), a, a + a);
  return copy_sign(log1p(argument) * 0.5, x);
}

}  // namespace frit::impl::math
