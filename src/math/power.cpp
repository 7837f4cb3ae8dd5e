#include "math/power.hpp"

#include <optional>

#include "math/coefficients.hpp"
#include "math/exponential.hpp"
#include "math/logarithm.hpp"

namespace frit::impl::math {
namespace {

/// The exponents that a few multiplications serve, special values included.
std::optional<Value> simple_power(Value x, Value y) {
  const std::optional<Scalar> constant = y.as_constant();
  if (!constant) return std::nullopt;
  const double exponent = constant->to_double();
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == -1) return 1 / x;
  if (exponent == 0.5) return select(equal(x, -kInfinity), kInfinity, abs(sqrt(x)));
  return std::nullopt;
}

/// The exponential magnifies the error of the logarithm, so both are computed in f64.
Value positive_power_f32(const LogArgument& x, Value y) {
  const Value fraction = cast(x.fraction, DType::F64);
  const Value logarithm =
      mul_add(fraction, polynomial(fraction, kLog2ForPow), cast(x.exponent, DType::F64));
  const Value exponent = clamp(logarithm * cast(y, DType::F64), -200, 200);
  const Whole count = nearest_whole(exponent);
  const Value r = exponent - count.number;
  return cast(mul_add(polynomial(r, kExp2ForPow), r, 1) * count.power_of_two(), DType::F32);
}

/// The logarithm to about 64 bits, from log1p(f) = 2 atanh(f / (2 + f)).
DoubleWord precise_log(const LogArgument& x, Features features) {
  const Value f = x.fraction;
  const DoubleWord s = divide(f, exact_sum(like(f, 2), f), features);
  const DoubleWord square = multiply(s, s, features);
  const DoubleWord factor = add({like(f, kTwoThirds[0]), like(f, kTwoThirds[1])},
                                {square.high * polynomial(square.high, kAtanhForPow), like(f, 0)});
  const DoubleWord tail = multiply(multiply(square, s, features), factor, features);
  const DoubleWord of_fraction = add({s.high * 2, s.low * 2}, tail);
  const DoubleWord sum = add({x.exponent * kLn2.f64[0], x.exponent * kLn2.f64[1]}, of_fraction);
  return exact_sum(sum.high, sum.low);
}

Value positive_power_f64(const LogArgument& x, Value y, Features features) {
  const DoubleWord logarithm = precise_log(x, features);
  const auto [significand, exponent] = precise_exp(multiply(logarithm, {y, like(y, 0)}, features));
  // Double words cannot hold the infinite exponent of a base that is 0 or infinite.
  const Value limit = select(x.exponent * y > 0, like(y, kInfinity), 0);
  return select(equal(abs(x.exponent * y), kInfinity), limit, scale(significand, exponent));
}

/// |x|^y, unless y is 0.
Value positive_power(Value x, Value y, Features features) {
  // Beyond this bound every power of a number other than 1 is 0 or infinite.
  y = clamp(y, -0x1p70, 0x1p70);
  const LogArgument base = reduce_for_log(abs(x));
  return is_f32(x) ? positive_power_f32(base, y) : positive_power_f64(base, y, features);
}

Value is_whole(Value x) {
  return equal(unary(Op::Trunc, x), x);
}

}  // namespace

Value float_pow(Value x, Value y, Features features) {
  if (const std::optional<Value> simple = simple_power(x, y)) return *simple;
  const Value magnitude = positive_power(x, y, features);
  const Value is_odd = is_whole(y) & ~is_whole(y * 0.5);
  const Value power = select(is_odd, copy_sign(magnitude, x), magnitude);
  const Value is_complex = (x < 0) & (x > -kInfinity) & ~is_whole(y);
  return select(equal(x, 1) | equal(y, 0), 1, select(is_complex, kNan, power));
}

}  // namespace frit::impl::math
