#include "math/conversions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace frit::impl::math {
namespace {

/// A narrow float format, in terms of the bits of an f32.
struct NarrowLayout {
  explicit NarrowLayout(DType type)
      : row(info(type)),
        storage(integer_type(row.bits, TypeKind::Unsigned)),
        sign(1 << (row.bits - 1)),
        dropped_bits(info(DType::F32).mantissa_bits - row.mantissa_bits),
        bias_difference((info(DType::F32).exponent_bias - row.exponent_bias)
                        << info(DType::F32).mantissa_bits),
        least_normal(std::ldexp(1, 1 - row.exponent_bias)),
        least_subnormal(std::ldexp(least_normal, -row.mantissa_bits)),
        overflow(Scalar::from_double(type, kInfinity).to_int()),
        nan(Scalar::from_double(type, kNan).to_int()) {}

  /// Whether the format is the upper bits of an f32.
  [[nodiscard]] bool is_prefix() const { return bias_difference == 0; }

  DTypeInfo row;
  DType storage;
  int sign;
  int dropped_bits;
  int bias_difference;  ///< At the place of the exponent of an f32.
  double least_normal;
  double least_subnormal;
  int64_t overflow;  ///< The bits that follow those of the largest finite value.
  int64_t nan;
};

bool converts_natively(DType type, Features features) {
  return (type == DType::F16 && features.f16_conversion) ||
         (type == DType::BF16 && features.bf16_conversion);
}

/// The bits are those of an f32's exponent, except for the least value, which is subnormal there.
Value widen_power_of_two(Value x) {
  const int shift = info(DType::F32).mantissa_bits;
  const Value bits = cast(unsigned_bits(x), DType::I32) << shift;
  const Value value = bitcast(max(bits, 1 << (shift - 1)), DType::F32);
  return select(value < kInfinity, value, kNan);
}

/// Rounds to nearest with ties up. The first tie lies among the subnormals of f32.
Value narrow_to_power_of_two(Value x, DType type) {
  const int shift = info(DType::F32).mantissa_bits;
  const int least = 1 << (shift - 1);
  const Value bits = unsigned_bits(abs(x));
  const Value rounded = select(bits < least + (least / 2), 0, (bits + least) >> shift);
  return bitcast(cast(min(rounded, Scalar::from_double(type, kNan).to_int()), DType::U8), type);
}

/// f8e5m2 is the top of an f16, and f8e4m3fn nearly that of a 256 times smaller one.
Value widen_through_f16(Value x) {
  const Value bits = cast(signed_bits(x), DType::I16);
  if (x.element() == DType::F8E5M2) return cast(bitcast(bits << 8, DType::F16), DType::F32);
  // The top bit of the exponent starts as a copy of the sign. It ends as 0, unless the carry out
  // of a NaN's ones reaches it.
  const Value shifted = bits << 7;
  const Value half = shifted ^ ((shifted + 0x80) & 0x4000);
  return cast(bitcast(half, DType::F16), DType::F32) * 256;
}

Value widen(Value x, Features features) {
  const bool fits_f16 = x.element() == DType::F8E5M2 || x.element() == DType::F8E4M3Fn;
  if (fits_f16 && features.f16_conversion) return widen_through_f16(x);
  if (info(x.element()).specials == Specials::PowerOfTwo) return widen_power_of_two(x);
  if (converts_natively(x.element(), features)) return cast(x, DType::F32);
  const NarrowLayout layout(x.element());
  const Value bits = cast(unsigned_bits(x), DType::I32);
  if (layout.is_prefix()) return bitcast(bits << layout.dropped_bits, DType::F32);

  const Value magnitude = bits & (layout.sign - 1);
  const Value aligned = magnitude << layout.dropped_bits;
  const Value normal = bitcast(aligned + layout.bias_difference, DType::F32);
  const Value subnormal = cast(magnitude, DType::F32) * layout.least_subnormal;
  Value value = select(magnitude < (1 << layout.row.mantissa_bits), subnormal, normal);
  if (layout.row.specials == Specials::Ieee) {
    const Value special = bitcast(aligned | signed_bits(like(value, kInfinity)), DType::F32);
    value = select(magnitude < layout.overflow, value, special);
  } else {
    const bool has_signed_nan = layout.row.specials == Specials::Finite;
    value = select(equal(has_signed_nan ? magnitude : bits, layout.nan), kNan, value);
  }
  return flip_sign(value, sign_bit(bits << (32 - layout.row.bits)));
}

/// Rounds to nearest even, by carrying into the bits that stay.
Value round_off(Value bits, int dropped_bits) {
  const Value odd = (bits >> dropped_bits) & 1;
  return (bits + ((1 << (dropped_bits - 1)) - 1) + odd) >> dropped_bits;
}

/// The narrow bits of an `x` that is not negative.
Value narrow_magnitude(Value x, const NarrowLayout& layout) {
  const Value normal = round_off(unsigned_bits(x) - layout.bias_difference, layout.dropped_bits);
  // The last place of this number is the least subnormal, so adding it does the rounding.
  const Value shift = like(x, std::ldexp(layout.least_subnormal, mantissa_bits(x)));
  const Value subnormal = unsigned_bits(x + shift) - unsigned_bits(shift);
  const Value bits = select(x < layout.least_normal, subnormal, min(normal, layout.overflow));
  return layout.nan == layout.overflow ? bits : select(is_nan(x), layout.nan, bits);
}

/// Whether the bits that `layout` drops are zero in any NaN of `x`, so that rounding keeps it.
/// Arithmetic passes on the NaN of an operand, or makes the default one.
bool has_narrow_nans(Value x, const NarrowLayout& layout, int depth) {
  constexpr std::array kArithmetic{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::MulAdd, Op::Sqrt};
  if (const std::optional<Scalar> constant = x.as_constant()) {
    return !std::isnan(constant->to_double());
  }
  const lane::Instruction& definition = (*x.builder)[x];
  if (definition.opcode != lane::Opcode::Map || depth == 0) return false;
  if (definition.op == Op::Bitcast) {
    const lane::Instruction& bits = (*x.builder)[{x.builder, definition.operands.front()}];
    if (bits.opcode != lane::Opcode::Map || bits.op != Op::Shl) return false;
    const std::optional<Scalar> shift = Value{x.builder, bits.operands.back()}.as_constant();
    return shift && shift->to_int() == layout.dropped_bits;
  }
  return std::ranges::count(kArithmetic, definition.op) > 0 &&
         std::ranges::all_of(definition.operands, [&](lane::ValueId operand) {
           return has_narrow_nans({x.builder, operand}, layout, depth - 1);
         });
}

Value narrow_bits(Value x, const NarrowLayout& layout) {
  if (layout.is_prefix()) {
    constexpr int kDeepestSearch = 4;
    const Value rounded = round_off(unsigned_bits(x), layout.dropped_bits);
    if (has_narrow_nans(x, layout, kDeepestSearch)) return rounded;
    return select(is_nan(x), layout.nan, rounded);
  }
  const Value magnitude = narrow_magnitude(abs(x), layout);
  const Value bits = magnitude | ((unsigned_bits(x) >> (32 - layout.row.bits)) & layout.sign);
  if (layout.row.specials != Specials::UnsignedZero) return bits;
  return select(equal(magnitude, 0), 0, bits);
}

Value narrow(Value x, DType type, Features features) {
  constexpr int kLeastLanes = 4;
  const bool may_flush =
      type == DType::BF16 && features.flushing_bf16_rounding && x.lanes() >= kLeastLanes;
  if (converts_natively(type, features) || may_flush) return cast(x, type);
  if (info(type).specials == Specials::PowerOfTwo) return narrow_to_power_of_two(x, type);
  const NarrowLayout layout(type);
  return bitcast(cast(narrow_bits(x, layout), layout.storage), type);
}

/// An f64 as the f32 beside it whose last bit is set, unless it is exact. Rounding that on to a
/// narrower type gives what one rounding would.
Value round_to_odd(Value x) {
  const Value nearest = cast(x, DType::F32);
  const Value rounded = cast(nearest, DType::F64);
  const Value bits = unsigned_bits(nearest);
  const Value towards_zero = select(abs(x) < abs(rounded), bits - 1, bits);
  return bitcast(select(equal(x, rounded), bits, towards_zero | 1), DType::F32);
}

/// Truncates to i32 or i64, whichever holds `type`. What does not fit gives that type's minimum.
Value truncate_to_integer(Value x, DType type) {
  if (type == DType::U64) x = select((x >= 0x1p63) & (x < 0x1p64), x - 0x1p64, x);
  const DType wide = bit_width(type) < 32 || type == DType::I32 ? DType::I32 : DType::I64;
  const double lowest = Scalar::lowest(wide).to_double();
  return cast(cast(select(abs(x) < -lowest, x, lowest), wide), type);
}

}  // namespace

Value convert(Value x, DType type, Features features) {
  if (x.element() == type) return x;
  if (const std::optional<Scalar> constant = x.as_constant()) {
    return x.builder->splat(x.builder->constant(constant->cast(type)), x.lanes());
  }
  if (is_narrow_float(x.element())) return convert(widen(x, features), type, features);
  if (is_narrow_float(type)) {
    const bool is_double = x.element() == DType::F64;
    return narrow(is_double ? round_to_odd(x) : convert(x, DType::F32, features), type, features);
  }
  if (type == DType::Bool) return not_equal(x, 0);
  if (is_float(x.element()) && is_integer(type)) return truncate_to_integer(x, type);
  return cast(x, type);
}

Value narrow_exact(Value x, DType type, Features features) {
  const NarrowLayout layout(type);
  if (!layout.is_prefix()) return narrow(x, type, features);
  return bitcast(cast(unsigned_bits(x) >> layout.dropped_bits, layout.storage), type);
}

Value widen_top_bits(Value words, DType type) {
  const int unused = 32 - bit_width(type);
  if (is_signed_integer(type)) return signed_bits(words) >> unused;
  if (is_integer(type)) return signed_bits(words >> unused);
  const NarrowLayout layout(type);
  const Value aligned =
      (words >> (unused - layout.dropped_bits)) & ((layout.sign - 1) << layout.dropped_bits);
  // Read as a normal number, a subnormal one gives the mean of itself and the least normal one.
  const Value as_normal = bitcast(aligned + layout.bias_difference, DType::F32);
  const Value magnitude = min(as_normal, mul_add(as_normal, 2, -layout.least_normal));
  return flip_sign(magnitude, sign_bit(words));
}

}  // namespace frit::impl::math
