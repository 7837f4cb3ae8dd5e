#include "scalar/scalar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace frit::impl {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint64_t low_bits(int count) {
  return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

uint64_t sign_bit(const DTypeInfo& format) {
  return uint64_t{1} << (format.bits - 1);
}

/// The bits of the largest finite value of a float format.
uint64_t largest_finite(const DTypeInfo& format) {
  const uint64_t all_set = sign_bit(format) - 1;
  if (format.specials == Specials::Ieee) return all_set - (uint64_t{1} << format.mantissa_bits);
  return format.specials == Specials::Finite ? all_set - 1 : all_set;
}

double decode_narrow(const DTypeInfo& format, uint64_t bits) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if (format.specials == Specials::UnsignedZero && bits == sign_bit(format)) return kNan;
  const double sign = (bits & sign_bit(format)) != 0 ? -1 : 1;
  const uint64_t magnitude = bits & (sign_bit(format) - 1);
  const uint64_t mantissa = magnitude & low_bits(format.mantissa_bits);
  if (magnitude > largest_finite(format)) {
    return std::copysign(mantissa == 0 ? kInfinity : kNan, sign);
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint64_t implicit_one = exponent == 0 ? 0 : uint64_t{1} << format.mantissa_bits;
  const int scale = std::max(exponent, 1) - format.exponent_bias - format.mantissa_bits;
  return sign * std::ldexp(static_cast<double>(implicit_one | mantissa), scale);
}

/// The bits of a finite `magnitude` rounded to nearest, in a format with no largest exponent.
uint64_t round_magnitude(const DTypeInfo& format, double magnitude) {
  if (magnitude == 0) return 0;
  const int least_exponent = 1 - format.exponent_bias;
  const int exponent = std::max(std::ilogb(magnitude), least_exponent);
  const double units = std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent));
  return (static_cast<uint64_t>(exponent - least_exponent) << format.mantissa_bits) +
         static_cast<uint64_t>(units);
}

uint64_t encode_narrow(const DTypeInfo& format, float value) {
  const bool unsigned_zero = format.specials == Specials::UnsignedZero;
  const uint64_t sign = std::signbit(value) ? sign_bit(format) : 0;
  const uint64_t nan = unsigned_zero ? sign_bit(format) : sign | (sign_bit(format) - 1);
  if (std::isnan(value)) return nan;
  const uint64_t overflow =
      format.specials == Specials::Ieee ? sign | (largest_finite(format) + 1) : nan;
  if (std::isinf(value)) return overflow;
  const uint64_t magnitude = round_magnitude(format, std::fabs(value));
  if (magnitude > largest_finite(format)) return overflow;
  return unsigned_zero && magnitude == 0 ? 0 : sign | magnitude;
}

uint64_t encode_float(DType type, float value) {
  return type == DType::F32 ? std::bit_cast<uint32_t>(value) : encode_narrow(info(type), value);
}

/// Truncates to i32 or i64, whichever holds `type`. What does not fit gives that type's minimum.
uint64_t truncate_to_integer(DType type, double value) {
  if (type == DType::U64 && value >= 0x1p63 && value < 0x1p64) return static_cast<uint64_t>(value);
  const bool fits_i32 = bit_width(type) < 32 || type == DType::I32;
  const double limit = fits_i32 ? 0x1p31 : 0x1p63;
  return static_cast<int64_t>(std::fabs(value) < limit ? value : -limit);
}

}  // namespace

Scalar Scalar::from_bits(DType type, uint64_t bits) {
  bits &= low_bits(bit_width(type));
  return {type, type == DType::Bool ? static_cast<uint64_t>(bits != 0) : bits};
}

Scalar Scalar::from_double(DType type, double value) {
  if (type == DType::Bool) return {type, static_cast<uint64_t>(value != 0)};
  if (type == DType::F64) return {type, std::bit_cast<uint64_t>(value)};
  if (is_float(type)) return {type, encode_float(type, static_cast<float>(value))};
  return from_bits(type, truncate_to_integer(type, value));
}

Scalar Scalar::from_int(DType type, int64_t value) {
  return from_bits(DType::I64, value).cast(type);
}

Scalar Scalar::lowest(DType type) {
  if (is_float(type)) return from_double(type, -kInfinity);
  return {type, is_signed_integer(type) ? sign_bit(info(type)) : 0};
}

Scalar Scalar::highest(DType type) {
  if (is_float(type)) return from_double(type, kInfinity);
  return from_bits(type, ~lowest(type).bits());
}

double Scalar::to_double() const {
  if (type_ == DType::F64) return std::bit_cast<double>(bits_);
  if (type_ == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits_));
  if (is_float(type_)) return decode_narrow(info(type_), bits_);
  return is_signed_integer(type_) ? static_cast<double>(to_int()) : static_cast<double>(bits_);
}

int64_t Scalar::to_int() const {
  const int unused = is_signed_integer(type_) ? 64 - bit_width(type_) : 0;
  return static_cast<int64_t>(bits_ << unused) >> unused;
}

Scalar Scalar::cast(DType type) const {
  if (type == type_) return *this;
  if (is_float(type_) || type == DType::F64 || type == DType::Bool) {
    return from_double(type, to_double());
  }
  if (is_integer(type)) return from_bits(type, to_int());
  const float value =
      is_signed_integer(type_) ? static_cast<float>(to_int()) : static_cast<float>(bits_);
  return {type, encode_float(type, value)};
}

std::string to_string(Scalar scalar) {
  const DType type = scalar.type();
  if (type == DType::Bool) return fmt::format("{}", scalar.bits() != 0);
  if (type == DType::F64) return fmt::format("{}", scalar.to_double());
  if (is_float(type)) return fmt::format("{}", static_cast<float>(scalar.to_double()));
  if (is_signed_integer(type)) return fmt::format("{}", scalar.to_int());
  return fmt::format("{}", scalar.bits());
}

}  // namespace frit::impl
