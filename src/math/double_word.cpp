#include "math/double_word.hpp"

#include <cmath>

namespace frit::impl::math {
namespace {

/// Veltkamp's split into two numbers of half the precision, whose products are exact.
DoubleWord halves(Value x) {
  const Value spread = x * (std::ldexp(1, (mantissa_bits(x) / 2) + 1) + 1);
  const Value high = spread - (spread - x);
  return {high, x - high};
}

}  // namespace

DoubleWord exact_sum(Value a, Value b) {
  const Value sum = a + b;
  return {sum, (a - sum) + b};
}

DoubleWord exact_product(Value a, Value b, Features features) {
  const Value product = a * b;
  if (features.fma) return {product, mul_add(a, b, -product)};
  const auto [a_high, a_low] = halves(a);
  const auto [b_high, b_low] = halves(b);
  const Value leading_error = a_high * b_high - product;
  return {product, leading_error + a_high * b_low + a_low * b_high + a_low * b_low};
}

DoubleWord add(DoubleWord a, DoubleWord b) {
  const auto [sum, error] = exact_sum(a.high, b.high);
  return {sum, error + (a.low + b.low)};
}

DoubleWord multiply(DoubleWord a, DoubleWord b, Features features) {
  const auto [product, error] = exact_product(a.high, b.high, features);
  return {product, mul_add(a.high, b.low, mul_add(a.low, b.high, error))};
}

DoubleWord divide(Value a, DoubleWord b, Features features) {
  const Value reciprocal = 1 / b.high;
  const Value quotient = a * reciprocal;
  const auto [product, error] = exact_product(quotient, b.high, features);
  const Value remainder = mul_add(-quotient, b.low, (a - product) - error);
  return {quotient, remainder * reciprocal};
}

}  // namespace frit::impl::math
