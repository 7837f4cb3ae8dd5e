#include "ops/floats.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {

Value hypot(Value a, Value b) {
  require_same_type(std::array{a, b});
  const Value x = abs(cast(widen(a), DType::F64));
  const Value y = abs(cast(widen(b), DType::F64));
  // The squares of narrower types fit f64. Its own are scaled by a power of two.
  Value scale = constant(x, 1);
  if (a.dtype() == DType::F64) {
    const Value larger = map(Op::Max, {x, y});
    scale = select(0x1p500 < larger, constant(x, 0x1p-600),
                   select(larger < 0x1p-500, constant(x, 0x1p600), scale));
  }
  const auto square = [&](Value side) { return (side * scale) * (side * scale); };
  const Value length = sqrt(square(x) + square(y)) / scale;
  return cast(select(isinf(x), x, select(isinf(y), y, length)), a.dtype());
}

Value nextafter(Value x, Value target) {
  require_same_type(std::array{x, target});
  require_accepted(Operands::Float, x.dtype());
  // Neighbouring floats of one sign have neighbouring bits.
  const Value bits = bitcast(abs(x), integer_type(bit_width(x.dtype()), TypeKind::Signed));
  const Value is_outwards = equals(x, 0) | map(Op::Eq, {x < target, 0 < x});
  const Value magnitude = bitcast(select(is_outwards, bits + 1, bits - 1), x.dtype());
  const Value moved = map(Op::CopySign, {magnitude, select(equals(x, 0), target, x)});
  return select(isnan(x) | isnan(target), constant(x, std::nan("")),
                select(map(Op::Eq, {x, target}), target, moved));
}

std::vector<Value> frexp(Value x) {
  constexpr int64_t kFractionBits = 52;
  constexpr int64_t kExponentMask = 0x7FF;
  constexpr int64_t kExponentOfHalf = 1022;
  constexpr int kLift = 64;  // It makes a subnormal number normal.
  const auto integer = [&](int64_t value) { return full(x.graph(), value, DType::I64, {}); };
  const Value wide = cast(widen(x), DType::F64);
  const Value is_subnormal = abs(wide) < std::numeric_limits<double>::min();
  const Value bits = bitcast(select(is_subnormal, wide * std::ldexp(1.0, kLift), wide), DType::I64);
  const Value field = map(Op::Shr, {bits, integer(kFractionBits)}) & integer(kExponentMask);
  const Value exponent =
      field - select(is_subnormal, integer(kExponentOfHalf + kLift), integer(kExponentOfHalf));
  const Value fraction = (bits & integer(~(kExponentMask << kFractionBits))) |
                         integer(kExponentOfHalf << kFractionBits);
  const Value is_regular = isfinite(wide) & (0 < abs(wide));
  return {cast(select(is_regular, bitcast(fraction, DType::F64), wide), x.dtype()),
          cast(select(is_regular, exponent, integer(0)), DType::I32)};
}

Value ldexp(Value x, Value exponent) {
  constexpr double kSpan = 2100;  // From the least f64 to beyond the greatest.
  require(is_integer(exponent.dtype()), Status::InvalidDataType,
          "the exponent is {}, not an integer", exponent.dtype());
  const Value wide = cast(widen(x), DType::F64);
  const Value whole =
      clamp(cast(exponent, DType::F64), constant(wide, -kSpan), constant(wide, kSpan));
  const Value third = map(Op::Trunc, {whole / 3});
  const Value factor = map(Op::Exp2, {third});
  return cast(wide * map(Op::Exp2, {whole - (2 * third)}) * factor * factor, x.dtype());
}

}  // namespace frit::impl::ops
