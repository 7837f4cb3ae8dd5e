#include "math/angle_reduction.hpp"

#include <cmath>
#include <numbers>

#include "math/coefficients.hpp"
#include "math/double_word.hpp"

namespace frit::impl::math {
namespace {

constexpr int kLimbBits = 32;
constexpr int64_t kLimbMask = (int64_t{1} << kLimbBits) - 1;

/// The distance between two points, as a multiple of pi.
double spacing(Zeros zeros) {
  return zeros == Zeros::OfBoth ? 0.5 : 1;
}

/// x - multiple * pi in f32, with up to two roundings.
Value subtract_with_fma(Value x, Value multiple) {
  for (const double piece : kPiForFma) x = mul_add(multiple, -piece, x);
  return x;
}

/// x - multiple * pi in f64, rounded once.
Value subtract_in_f64(Value x, Value multiple) {
  multiple = cast(multiple, DType::F64);
  const Value coarse = mul_add(multiple, -kPiShort[0], cast(x, DType::F64));
  const auto [high, low] = exact_sum(coarse, multiple * -kPiShort[1]);
  return cast(high + mul_add(multiple, -kPiShort[2], low), x.element());
}

/// Cody and Waite's reduction, which subtracts pi piece by piece.
ReducedAngle reduce_moderate(Value x, Zeros zeros, Features features) {
  const Value per_radian = like(x, std::numbers::inv_pi / spacing(zeros));
  const bool offset = zeros == Zeros::OfCosine;
  const Whole n =
      offset ? nearest_whole(mul_add(x, per_radian, 0.5)) : nearest_whole(x, per_radian);
  Value multiple = n.number;
  if (offset) multiple = multiple - 0.5;
  if (zeros == Zeros::OfBoth) multiple = multiple * spacing(zeros);
  // The tangent has no accuracy to spare for a second rounding.
  const bool stays_f32 = is_f32(x) && features.fma && zeros != Zeros::OfBoth;
  return {stays_f32 ? subtract_with_fma(x, multiple) : subtract_in_f64(x, multiple), n.parity()};
}

/// The product of two numbers in limbs, least significant first, cut to the length of `b`.
Values multiply_limbs(const Values& a, const Values& b) {
  const Value zero = like(b[0], 0);
  Values product(b.size(), zero);
  for (size_t i = 0; i < a.size(); ++i) {
    Value carry = zero;
    for (size_t j = 0; i + j < b.size(); ++j) {
      const Value sum = a[i] * b[j] + product[i + j] + carry;
      product[i + j] = sum & kLimbMask;
      carry = sum >> kLimbBits;
    }
  }
  return product;
}

/// The fractional part of x / (2 pi) in limbs, least significant first, for x >= 2^20 in f64 or
/// 2^17 in f32. The exponent picks the digits of 1 / (2 pi) that give neither whole turns nor
/// negligible ones. Three limbs for each of `x` outlast the worst cancellation in either type.
Values fraction_of_turn(Value x) {
  lane::Builder& builder = *x.builder;
  const int64_t one = int64_t{1} << mantissa_bits(x);
  const Value bits = unsigned_bits(x);
  const Value last_place = (bits >> mantissa_bits(x)) - (exponent_bias(x) + mantissa_bits(x));
  // The table advances by bytes, and the significand takes the rest of the shift.
  const Value position = last_place + kLimbBits;
  const Value entry = cast(position >> 3, DType::I32);
  const Value digits = cast(((bits & (one - 1)) | one) << (position & 7), DType::U64);
  const Values significand =
      is_f32(x) ? Values{digits} : Values{digits & kLimbMask, digits >> kLimbBits};

  const Value table = builder.table(DType::U32, {kTurnsPerRadian.begin(), kTurnsPerRadian.end()});
  Values window;
  for (size_t limb = 3 * significand.size(); limb-- > 0;) {
    const lane::Address address{table, entry + limb * kLimbBits / 8};
    window.push_back(cast(builder.load(address, x.lanes(), lane::Memory::Stable), DType::U64));
  }
  return multiply_limbs(significand, window);
}

/// Payne and Hanek's reduction, which multiplies by as many digits of 1 / (2 pi) as it takes.
ReducedAngle reduce_large(Value x, Zeros zeros, Features features) {
  const Values limbs = fraction_of_turn(x);
  constexpr int kQuarterTurn = 1 << (kLimbBits - 2);
  const int spacing_bits = zeros == Zeros::OfBoth ? kLimbBits - 2 : kLimbBits - 1;
  const int half_spacing = 1 << (spacing_bits - 1);
  Value top = cast(limbs.back(), DType::I32) + half_spacing;
  if (zeros == Zeros::OfCosine) top = top + kQuarterTurn;
  const Value n = cast(top >> spacing_bits, signed_bits(x).element());
  const Value from_point = (top & ((int64_t{1} << spacing_bits) - 1)) - half_spacing;

  double weight = std::ldexp(2, -kLimbBits);  // Of a limb's unit, in half turns.
  const Value leading = cast(from_point, DType::F64) * weight;
  DoubleWord half_turns{leading, like(leading, 0)};
  for (size_t limb = limbs.size() - 1; limb-- > 0;) {
    weight = std::ldexp(weight, -kLimbBits);
    const Value term = cast(cast(limbs[limb], DType::U32), DType::F64) * weight;
    const auto [sum, error] = exact_sum(half_turns.high, term);
    half_turns = {sum, half_turns.low + error};
  }
  const DoubleWord pi{like(leading, kPi.f64[0]), like(leading, kPi.f64[1])};
  const auto [high, low] = multiply(half_turns, pi, features);
  // The low word lies far below the last place of an f32.
  const Value angle = is_f32(x) ? cast(high, DType::F32) : high + low;
  return {angle, n << (bit_width(x.element()) - 1)};
}

}  // namespace

ReducedAngle reduce_angle(Value x, Zeros zeros, Features features) {
  lane::Builder& builder = *x.builder;
  const double limit = is_f32(x) ? 0x1p17 : 0x1p20;
  const ReducedAngle moderate = reduce_moderate(x, zeros, features);
  const auto with_large_lanes = [&] {
    const Value is_large = (x > limit) & (x < kInfinity);
    const ReducedAngle large = reduce_large(select(is_large, x, limit), zeros, features);
    return Values{select(is_large, large.angle, moderate.angle),
                  select(is_large, large.parity, moderate.parity)};
  };
  const Values parts =
      builder.when(builder.any(x > limit), {moderate.angle, moderate.parity}, with_large_lanes);
  return {parts[0], parts[1]};
}

}  // namespace frit::impl::math
