#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// One value of any type, held as its bits in memory. Comparisons are of bits.
class Scalar {
 public:
  Scalar() = default;

  /// Keeps the low bits that `type` has. For bool, any of them set means true.
  [[nodiscard]] static Scalar from_bits(DType type, uint64_t bits);
  /// Converts as a cast from f64 does.
  [[nodiscard]] static Scalar from_double(DType type, double value);
  /// Converts as a cast from i64 does.
  [[nodiscard]] static Scalar from_int(DType type, int64_t value);
  /// The least and the greatest value; the infinities for a float.
  [[nodiscard]] static Scalar lowest(DType type);
  [[nodiscard]] static Scalar highest(DType type);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] uint64_t bits() const { return bits_; }
  [[nodiscard]] double to_double() const;
  /// The value of an integer or a bool. A u64 above 2^63 wraps.
  [[nodiscard]] int64_t to_int() const;
  /// The `cast` op, as docs/numerics.md defines it.
  [[nodiscard]] Scalar cast(DType type) const;

  auto operator<=>(const Scalar&) const = default;

 private:
  Scalar(DType type, uint64_t bits) : type_(type), bits_(bits) {}

  DType type_ = DType::Bool;
  uint64_t bits_ = 0;
};

/// The shortest text that reads back as the same value: "true", "-3", "0.1", "-inf", "nan".
[[nodiscard]] std::string to_string(Scalar scalar);

}  // namespace frit::impl
