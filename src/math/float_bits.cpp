#include "math/float_bits.hpp"

#include <cmath>

namespace frit::impl::math {
namespace {

/// Adding this to a small number leaves no bits for a fraction, so the addition rounds it.
double rounding_shift(Value x) {
  return std::ldexp(1.5, mantissa_bits(x)) + exponent_bias(x);
}

Whole from_shifted(Value shifted) {
  return {shifted - rounding_shift(shifted), signed_bits(shifted)};
}

}  // namespace

int mantissa_bits(Value x) {
  return info(x.element()).mantissa_bits;
}

int exponent_bias(Value x) {
  return info(x.element()).exponent_bias;
}

bool is_f32(Value x) {
  return x.element() == DType::F32;
}

Value signed_bits(Value x) {
  return bitcast(x, integer_type(bit_width(x.element()), TypeKind::Signed));
}

Value unsigned_bits(Value x) {
  return bitcast(x, integer_type(bit_width(x.element()), TypeKind::Unsigned));
}

Value flip_sign(Value x, Value sign) {
  return bitcast(signed_bits(x) ^ sign, x.element());
}

Value sign_bit(Value x) {
  const Value bits = signed_bits(x);
  return bits & Scalar::lowest(bits.element()).to_int();
}

Value clamp(Value x, double low, double high) {
  return min(max(x, low), high);
}

Value Whole::integer() const {
  return biased_bits - signed_bits(like(number, rounding_shift(number)));
}

Value Whole::power_of_two() const {
  return bitcast(biased_bits << mantissa_bits(number), number.element());
}

Value Whole::parity() const {
  return integer() << (bit_width(number.element()) - 1);
}

Whole nearest_whole(Value x) {
  return from_shifted(x + rounding_shift(x));
}

Whole nearest_whole(Value x, Value factor) {
  return from_shifted(mul_add(x, factor, rounding_shift(x)));
}

Whole nearest_normal_exponent(Value x, double factor) {
  const double shift = rounding_shift(x);
  // Positive floats are ordered as their bits are, and the bits of the others are less.
  const Value least = signed_bits(like(x, shift + 1 - exponent_bias(x)));
  const Value greatest = signed_bits(like(x, shift + exponent_bias(x)));
  const Value bits = min(max(signed_bits(mul_add(x, factor, shift)), least), greatest);
  return from_shifted(bitcast(bits, x.element()));
}

WideExponent nearest_wide_exponent(Value x, double factor) {
  const double shift = rounding_shift(x) + exponent_bias(x);  // One bias for each factor.
  const Value shifted = mul_add(x, factor, shift);
  const Value both = unsigned_bits(shifted);
  const Value first = both >> 1;
  return {shifted - shift, bitcast(first << mantissa_bits(x), x.element()),
          bitcast((both - first) << mantissa_bits(x), x.element())};
}

Value power_of_two(Value model, Value exponent) {
  return bitcast((exponent + exponent_bias(model)) << mantissa_bits(model), model.element());
}

Value scale(Value x, Value exponent) {
  const Value half = exponent >> 1;
  return x * power_of_two(x, half) * power_of_two(x, exponent - half);
}

Scaled split_normal(Value x, double least) {
  const Value bits = signed_bits(x);
  const Value exponent = (bits - signed_bits(like(x, least))) >> mantissa_bits(x);
  return {bitcast(bits - (exponent << mantissa_bits(x)), x.element()), exponent};
}

Scaled split(Value x, double least) {
  const int boost = mantissa_bits(x);
  const Value subnormal = x < std::ldexp(1, 1 - exponent_bias(x));
  const auto [significand, exponent] =
      split_normal(select(subnormal, x * std::ldexp(1, boost), x), least);
  return {significand, select(subnormal, exponent - boost, exponent)};
}

}  // namespace frit::impl::math
