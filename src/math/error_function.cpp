#include "math/error_function.hpp"

#include "math/coefficients.hpp"
#include "math/exponential.hpp"

namespace frit::impl::math {
namespace {

/// Where `kErfSmall` hands over to `kErfcLarge`.
constexpr double kSmall = 0.75;

/// erfc(a) for kSmall <= a <= vanishing. A larger `a` counts as `vanishing`.
Value large_erfc(Value a, double vanishing, Features features) {
  a = min(a, vanishing);
  const auto [gaussian, exponent] = precise_exp(exact_product(a, -a, features));
  const Value correction = polynomial((a - 2) / (a + 2), kErfcLarge);
  return scale(mul_add(gaussian, correction, gaussian) / (a + a), exponent);
}

/// -expm1(log(erfc(|x|))) is one formula for the whole range: no lane computes a branch that it
/// then drops, and nothing divides. In f64 its polynomial would be too long.
Value erf_f32(Value x) {
  const Value negative = max(-abs(x), -4);
  const Value log_erfc = mul_add(negative, polynomial(negative, kLogErfc), negative);
  return copy_sign(moderate_expm1(log_erfc), x);
}

}  // namespace

Value erf(Value x, Features features) {
  if (is_f32(x)) return erf_f32(x);
  const Value small = mul_add(x, polynomial(x * x, kErfSmall), x);
  const Value large = copy_sign(1 - large_erfc(abs(x), 6, features), x);
  return select(abs(x) < kSmall, small, large);
}

Value erfc(Value x, Features features) {
  const Value small = mul_add(-x, polynomial(x * x, kErfSmall), 1 - x);
  const Value tail = large_erfc(abs(x), is_f32(x) ? 10.125 : 27.25, features);
  return select(abs(x) < kSmall, small, select(x < 0, 2 - tail, tail));
}

}  // namespace frit::impl::math
