#include "math/logarithm.hpp"

#include <numbers>

#include "math/coefficients.hpp"

namespace frit::impl::math {
namespace {

constexpr double kLeastSignificand = std::numbers::sqrt2 / 2;

LogArgument to_log_argument(const Scaled& parts, Value x) {
  // More vector units convert i32 than i64.
  const Value exponent = cast(cast(parts.exponent, DType::I32), x.element());
  const Value if_positive = select(x < kInfinity, exponent, x);
  const Value otherwise = select(equal(x, 0), like(x, -kInfinity), kNan);
  return {parts.significand - 1, select(x > 0, if_positive, otherwise)};
}

Value natural_log(const LogArgument& x) {
  return mul_add(x.exponent, std::numbers::ln2, series(x.fraction, kLog1p));
}

}  // namespace

LogArgument reduce_for_log(Value x) {
  return to_log_argument(split(x, kLeastSignificand), x);
}

Value log(Value x) {
  return natural_log(reduce_for_log(x));
}

Value log2(Value x) {
  const auto [fraction, exponent] = reduce_for_log(x);
  return mul_add(series(fraction, kLog1p), std::numbers::log2e, exponent);
}

Value log10(Value x) {
  const auto [fraction, exponent] = reduce_for_log(x);
  const std::span<const double> pieces = kLog10Of2.of(x);
  const Value tail = mul_add(series(fraction, kLog1p), std::numbers::log10e, exponent * pieces[1]);
  return mul_add(exponent, pieces[0], tail);
}

Value log1p(Value x) {
  const Value sum = x + 1;
  const Scaled parts = split_normal(sum, kLeastSignificand);
  const auto [fraction, exponent] = to_log_argument(parts, sum);
  // What the sum lost goes back into the fraction. It stops mattering long before these bounds,
  // which keep the correction finite.
  const Value lost = min(like(x, 1), x - (sum - 1));
  const Value unscale = power_of_two(x, -min(parts.exponent, 64));
  return copy_sign(natural_log({mul_add(lost, unscale, fraction), exponent}), x);
}

}  // namespace frit::impl::math
