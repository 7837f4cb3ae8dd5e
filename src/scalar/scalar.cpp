#include "scalar/scalar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

static_assert(std::endian::native == std::endian::little, "an element is a scalar's low bytes");

uint64_t low_bits(int count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

uint64_t sign_bit(const DTypeInfo& format) {
  return uint64_t{1} << (format.bits - 1);
}

/// The bits of the largest finite value of a float format.
uint64_t largest_finite(const DTypeInfo& format) {
  if (format.specials == Specials::PowerOfTwo) return low_bits(format.bits) - 1;
  const uint64_t all_set = sign_bit(format) - 1;
  if (format.specials == Specials::Ieee) return all_set - (uint64_t{1} << format.mantissa_bits);
  return format.specials == Specials::Finite ? all_set - 1 : all_set;
}

double decode_narrow(const DTypeInfo& format, uint64_t bits) {
  if (format.specials == Specials::PowerOfTwo) {
    if (bits > largest_finite(format)) return kNan;
    return std::ldexp(1.0, static_cast<int>(bits) - format.exponent_bias);
  }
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

/// Drops the sign and rounds to nearest, with ties up. The format has the exponents of f32.
uint64_t encode_power_of_two(const DTypeInfo& format, float value) {
  if (!std::isfinite(value)) return low_bits(format.bits);
  const float magnitude = std::fabs(value);
  const float least = std::ldexp(1.0F, -format.exponent_bias);
  if (magnitude <= least) return 0;
  const int exponent = std::ilogb(magnitude);
  const bool rounds_up = std::ldexp(magnitude, -exponent) >= 1.5F;
  return exponent + format.exponent_bias + (rounds_up ? 1 : 0);
}

/// A format with no special values saturates, and gives its largest value for NaN.
uint64_t encode_saturating(const DTypeInfo& format, float value) {
  const uint64_t largest = largest_finite(format);
  if (std::isnan(value)) return largest;
  const uint64_t magnitude =
      std::isinf(value) ? largest : std::min(round_magnitude(format, std::fabs(value)), largest);
  return (std::signbit(value) ? sign_bit(format) : 0) | magnitude;
}

uint64_t encode_narrow(const DTypeInfo& format, float value) {
  if (format.specials == Specials::PowerOfTwo) return encode_power_of_two(format, value);
  if (format.specials == Specials::None) return encode_saturating(format, value);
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

/// Of the two f32 numbers around `value`, the one whose last bit is set. That bit records that
/// something was dropped, so rounding on to a narrower type gives what one rounding would.
float round_to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  const uint32_t towards_zero =
      std::bit_cast<uint32_t>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | (nearest != value ? 1 : 0));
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

bool is_stored_signed(DType type) {
  return is_signed_integer(info(type).storage);
}

/// The bits of the integer type `type` for the low bits of `value`. Spare bits repeat the sign.
uint64_t wrap_integer(DType type, uint64_t value) {
  const int unused = 64 - info(type).value_bits;
  return is_stored_signed(type) ? static_cast<int64_t>(value << unused) >> unused
                                : value << unused >> unused;
}

}  // namespace

Scalar Scalar::from_bits(DType type, uint64_t bits) {
  bits &= low_bits(bit_width(real_type(type)));
  return {type, type == DType::Bool ? static_cast<uint64_t>(bits != 0) : bits};
}

Scalar Scalar::from_double(DType type, double value) {
  const DType stored = info(type).storage;
  if (stored == DType::Bool) return {type, static_cast<uint64_t>(value != 0)};
  if (stored == DType::F64) return {type, std::bit_cast<uint64_t>(value)};
  if (stored == DType::F32) return {type, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (is_float(stored)) return {type, encode_narrow(info(stored), round_to_odd_float(value))};
  return from_bits(type, wrap_integer(type, truncate_to_integer(stored, value)));
}

Scalar Scalar::from_int(DType type, int64_t value) {
  return from_bits(DType::I64, value).cast(type);
}

Scalar Scalar::from_parts(Scalar real, Scalar imaginary) {
  const std::optional<DType> type = complex_type(real.type());
  if (!type || real.type() != imaginary.type()) internal_error("a complex value has bad parts");
  return {*type, real.bits(), imaginary.bits()};
}

Scalar Scalar::lowest(DType type) {
  if (is_float(real_type(type))) return from_double(type, -kInfinity);
  return from_bits(type, is_stored_signed(type) ? ~low_bits(info(type).value_bits - 1) : 0);
}

Scalar Scalar::highest(DType type) {
  if (is_float(real_type(type))) return from_double(type, kInfinity);
  return from_bits(type, low_bits(info(type).value_bits - (is_stored_signed(type) ? 1 : 0)));
}

Scalar Scalar::largest(DType type) {
  const DType real = real_type(type);
  return is_float(real) ? Scalar(type, largest_finite(info(real))) : highest(type);
}

Scalar Scalar::load(DType type, const std::byte* array, int64_t position) {
  if (is_complex(type)) {
    return from_parts(load(real_type(type), array, 2 * position),
                      load(real_type(type), array, (2 * position) + 1));
  }
  const int64_t first_bit = position * bit_width(type);
  uint64_t bits = 0;
  std::memcpy(&bits, array + floor_div(first_bit, 8), byte_size(type));
  return from_bits(type, bits >> floor_mod(first_bit, 8));
}

void Scalar::store(std::byte* array, int64_t position) const {
  if (is_complex(type_)) {
    real().store(array, 2 * position);
    imaginary().store(array, (2 * position) + 1);
    return;
  }
  const int64_t first_bit = position * bit_width(type_);
  std::byte* place = array + floor_div(first_bit, 8);
  if (is_packed(type_)) {
    const int64_t shift = floor_mod(first_bit, 8);
    *place &= static_cast<std::byte>(~(low_bits(bit_width(type_)) << shift));
    *place |= static_cast<std::byte>(bits_ << shift);
  } else {
    std::memcpy(place, &bits_, byte_size(type_));
  }
}

double Scalar::to_double() const {
  const DType stored = info(type_).storage;
  if (stored == DType::F64) return std::bit_cast<double>(bits_);
  if (stored == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits_));
  if (is_float(stored)) return decode_narrow(info(stored), bits_);
  return stored == DType::U64 ? static_cast<double>(bits_) : static_cast<double>(to_int());
}

int64_t Scalar::to_int() const {
  return static_cast<int64_t>(wrap_integer(type_, bits_));
}

Scalar Scalar::real() const {
  return {real_type(type_), bits_};
}

Scalar Scalar::imaginary() const {
  return {real_type(type_), imaginary_bits_};
}

Scalar Scalar::cast(DType type) const {
  if (type == type_) return *this;
  if (is_complex(type)) {
    const DType part = real_type(type);
    return from_parts(real().cast(part),
                      is_complex(type_) ? imaginary().cast(part) : Scalar(part, 0));
  }
  if (is_complex(type_)) {
    const bool is_true = type == DType::Bool && imaginary().to_double() != 0;
    return is_true ? highest(type) : real().cast(type);
  }
  if (is_float(type_) || type == DType::F64 || type == DType::Bool) {
    return from_double(type, to_double());
  }
  if (!is_float(type)) return from_bits(type, wrap_integer(type, to_int()));
  const float value =
      type_ == DType::U64 ? static_cast<float>(bits_) : static_cast<float>(to_int());
  return {type, encode_float(type, value)};
}

std::string to_string(Scalar scalar) {
  const DType type = scalar.type();
  if (is_complex(type)) return fmt::format("({}, {})", scalar.real(), scalar.imaginary());
  if (type == DType::Bool) return fmt::format("{}", scalar.bits() != 0);
  if (type == DType::F64) return fmt::format("{}", scalar.to_double());
  if (is_float(type)) return fmt::format("{}", static_cast<float>(scalar.to_double()));
  if (type == DType::U64) return fmt::format("{}", scalar.bits());
  return fmt::format("{}", scalar.to_int());
}

}  // namespace frit::impl
