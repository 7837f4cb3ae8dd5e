#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// One value of any type, held as its bits in memory. Comparisons are of bits.
///
/// A quantized or raw value converts as its storage integer does. A complex value converts to a
/// real type as its real part does, except to bool.
class Scalar {
 public:
  Scalar() = default;

  /// Keeps the low bits that `type` has. For bool, any of them set means true. For a complex type
  /// they are those of the real part.
  [[nodiscard]] static Scalar from_bits(DType type, uint64_t bits);
  /// Converts as a cast from f64 does.
  [[nodiscard]] static Scalar from_double(DType type, double value);
  /// Converts as a cast from i64 does.
  [[nodiscard]] static Scalar from_int(DType type, int64_t value);
  /// The parts are both f16, f32 or f64.
  [[nodiscard]] static Scalar from_parts(Scalar real, Scalar imaginary);
  /// The least and the greatest value; the infinities for a float.
  [[nodiscard]] static Scalar lowest(DType type);
  [[nodiscard]] static Scalar highest(DType type);
  /// The greatest finite value.
  [[nodiscard]] static Scalar largest(DType type);

  /// The element `position` of an array. For a packed type, element 0 is the low bits of
  /// `array[0]`.
  [[nodiscard]] static Scalar load(DType type, const std::byte* array, int64_t position = 0);
  void store(std::byte* array, int64_t position = 0) const;

  [[nodiscard]] DType type() const { return type_; }
  /// Of a complex value, those of the real part.
  [[nodiscard]] uint64_t bits() const { return bits_; }
  [[nodiscard]] double to_double() const;
  /// The value of an integer or a bool. A u64 above 2^63 wraps.
  [[nodiscard]] int64_t to_int() const;
  /// The parts of a complex value.
  [[nodiscard]] Scalar real() const;
  [[nodiscard]] Scalar imaginary() const;
  /// The `cast` op, as docs/numerics.md defines it.
  [[nodiscard]] Scalar cast(DType type) const;

  auto operator<=>(const Scalar&) const = default;

 private:
  Scalar(DType type, uint64_t bits, uint64_t imaginary_bits = 0)
      : type_(type), bits_(bits), imaginary_bits_(imaginary_bits) {}

  DType type_ = DType::Bool;
  uint64_t bits_ = 0;
  uint64_t imaginary_bits_ = 0;
};

/// The shortest text that reads back as the same value: "true", "-3", "0.1", "-inf", "nan", and
/// "(1, -0.5)" for a complex value.
[[nodiscard]] std::string to_string(Scalar scalar);

}  // namespace frit::impl
