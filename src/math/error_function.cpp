#include "math/error_function.hpp"

#include <cmath>
#include <optional>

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

/// A short polynomial for each of eight pieces of the range. Its chain of operations is half as
/// long.
Value erf_in_pieces(Value x) {
  constexpr size_t kPieces = 8;
  constexpr double kWidth = 17.0 / 32;
  constexpr double kSaturated = 3.98;  // Inside the last piece.
  const Value a = min(abs(x), kSaturated);
  // The lowest bits of this sum are those of the nearest whole number.
  const double shift = std::ldexp(1.0, mantissa_bits(x));
  const Value shifted = mul_add(a, 1 / kWidth, shift);
  const Value offset = mul_add(shifted - shift, -kWidth, a);
  std::optional<Value> sum;
  for (size_t term = kErfPieces.size() / kPieces; term-- > 0;) {
    Values table;
    for (const double each : std::span(kErfPieces).subspan(term * kPieces, kPieces))
      table.push_back(x.builder->constant(Scalar::from_double(DType::F32, each)));
    const Value coefficient = x.builder->lookup(x.builder->vector(table), signed_bits(shifted));
    sum = sum ? mul_add(*sum, offset, coefficient) : coefficient;
  }
  return copy_sign(sum.value(), x);
}

}  // namespace

Value erf(Value x, Features features) {
  if (is_f32(x)) return features.tables ? erf_in_pieces(x) : erf_f32(x);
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
