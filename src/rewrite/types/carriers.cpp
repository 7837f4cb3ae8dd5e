#include "rewrite/types/carriers.hpp"

#include <cmath>

#include "ops/elementwise.hpp"

namespace frit::impl::legalize {
namespace {

using ops::constant;
using ops::Value;

Value shifted_left(Value x, int count) {
  return ops::map(Op::Shl, {x, constant(x, count)});
}

Value shifted_right(Value x, int count) {
  return ops::map(Op::Shr, {x, constant(x, count)});
}

/// The narrow integer in the low bits of `x`, as an i32.
Value wrap(Value x, DType type) {
  const int unused = 32 - info(type).value_bits;
  const Value wide = cast(x, DType::I32);
  if (is_signed_integer(type)) return shifted_right(shifted_left(wide, unused), unused);
  return wide & Scalar::highest(type).to_double();
}

/// A packed float, which has no special values, in terms of the bits of an f32.
///
/// Reading a subnormal's bits as if they were normal gives the mean of its value and the least
/// normal one. Both directions work through that mean, and never compute with a subnormal f32.
class PackedFloat {
 public:
  explicit PackedFloat(DType type)
      : sign_(1 << (bit_width(type) - 1)),
        sign_shift_(32 - bit_width(type)),
        mantissa_bits_(info(type).mantissa_bits),
        dropped_bits_(info(DType::F32).mantissa_bits - mantissa_bits_),
        rebias_((info(DType::F32).exponent_bias - info(type).exponent_bias)
                << info(type).mantissa_bits),
        least_normal_(std::ldexp(1.0, 1 - info(type).exponent_bias)),
        largest_(Scalar::largest(type).to_double()) {}

  /// `x` is f32 or f64, and stays so.
  [[nodiscard]] Value round(Value x) const {
    const Value largest = constant(x, largest_);
    const Value magnitude = ops::map(Op::Min, {abs(x), largest});
    const Value normal = ops::map(Op::Max, {magnitude, constant(x, least_normal_)});
    const DType bits = integer_type(bit_width(x.dtype()), TypeKind::Signed);
    const auto exponent_mask = static_cast<double>(Scalar::highest(x.dtype()).bits());
    // The last place of this number is that of the result, so adding it does the rounding.
    const Value shift = bitcast(bitcast(normal, bits) & exponent_mask, x.dtype()) *
                        std::ldexp(1.0, info(x.dtype()).mantissa_bits - mantissa_bits_);
    return select(isnan(x), largest, ops::map(Op::CopySign, {magnitude + shift - shift, x}));
  }

  [[nodiscard]] Value encode(Value x) const {
    const Value as_normal = ops::map(Op::Max, {abs(x), (abs(x) + least_normal_) * 0.5});
    const Value magnitude = shifted_right(bitcast(as_normal, DType::I32), dropped_bits_) - rebias_;
    return magnitude | (shifted_right(bitcast(x, DType::I32), sign_shift_) & sign_);
  }

  [[nodiscard]] Value decode(Value bits) const {
    const Value as_normal =
        bitcast(shifted_left((bits & (sign_ - 1)) + rebias_, dropped_bits_), DType::F32);
    const Value magnitude = ops::map(Op::Min, {as_normal, (as_normal * 2) - least_normal_});
    return select(equals(bits & sign_, 0), magnitude, -magnitude);
  }

 private:
  int sign_;
  int sign_shift_;
  int mantissa_bits_;
  int dropped_bits_;
  int rebias_;
  double least_normal_;
  double largest_;
};

}  // namespace

DType carrier_type(DType type) {
  const DType stored = info(type).storage;
  return is_packed(stored) ? compute_type(stored) : stored;
}

Scalar carried(Scalar value) {
  const DType type = value.type();
  return Scalar::from_bits(info(type).storage, value.bits()).cast(carrier_type(type));
}

Value to_number(Value carrier, DType type) {
  return is_narrow_integer(type) && !is_packed(type) ? wrap(carrier, type) : carrier;
}

Value from_number(Value number, DType type) {
  if (is_narrow_integer(type)) return cast(wrap(number, type), carrier_type(type));
  if (!is_packed(type)) return cast(number, type);
  const Value real = number.dtype() == DType::F64 ? number : cast(number, DType::F32);
  return cast(PackedFloat(type).round(real), DType::F32);
}

Value to_bits(Value carrier, DType type) {
  return is_packed(type) && is_float(type) ? PackedFloat(type).encode(carrier) : carrier;
}

Value from_bits(Value bits, DType type) {
  if (!is_packed(type)) return bitcast(bits, carrier_type(type));
  return is_float(type) ? PackedFloat(type).decode(bits) : wrap(bits, info(type).storage);
}

}  // namespace frit::impl::legalize
