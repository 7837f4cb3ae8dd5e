// The math modes: what a compilation may narrow, and the types that its sums accumulate in.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// The numbers of both modes are oneDNN's and the C API's.
enum class FpmathMode : uint8_t { Strict = 0, BF16 = 1, F16 = 2, Any = 3, TF32 = 4 };
enum class AccumulationMode : uint8_t {
  Strict = 0,
  Relaxed = 1,
  Any = 2,
  S32 = 3,
  F32 = 4,
  F16 = 5
};

struct MathModes {
  FpmathMode fpmath = FpmathMode::Strict;
  AccumulationMode accumulation = AccumulationMode::Strict;
  bool is_deterministic = false;  ///< Floats are never added or multiplied by atomics.

  bool operator==(const MathModes&) const = default;
};

[[nodiscard]] std::span<const FpmathMode> all_fpmath_modes();
[[nodiscard]] std::span<const AccumulationMode> all_accumulation_modes();
[[nodiscard]] std::string_view to_string(FpmathMode mode);
[[nodiscard]] std::string_view to_string(AccumulationMode mode);
/// Letter case and surrounding spaces do not matter. An unknown name is an `Error`.
[[nodiscard]] FpmathMode parse_fpmath_mode(std::string_view name);
[[nodiscard]] AccumulationMode parse_accumulation_mode(std::string_view name);

/// What a matrix unit may round an f32 operand to. tf32 is no `DType`, as no tensor holds it.
enum class NarrowFormat : uint8_t { BF16, F16, TF32 };

[[nodiscard]] std::span<const NarrowFormat> all_narrow_formats();
[[nodiscard]] std::string_view to_string(NarrowFormat format);
/// Whether f32 values may be narrowed to `format`. No mode requires it.
[[nodiscard]] bool permits_narrowing(FpmathMode mode, NarrowFormat format);

/// A sum, as far as the choice of its accumulator goes.
struct Summation {
  enum class Kind : uint8_t { Sum, Contraction };

  Kind kind = Kind::Sum;
  DType source = DType::F32;  ///< Of the elements; for a contraction, of its wider operand.
  DType destination = DType::F32;
  std::string_view op;  ///< The user's name for it, for messages.
};

/// The accumulator that every device can use. Strict, relaxed and any give f32 for floats up to
/// f32, f64 for f64, i32 for contractions of 8-bit integers, and 64 bits for other integers. A mode
/// that names an accumulator gives it, or is an `Error` if it is a float for integers or the
/// reverse.
[[nodiscard]] DType accumulator_type(AccumulationMode mode, const Summation& summation);
/// Whether a device that gains by it may accumulate in `candidate` instead.
[[nodiscard]] bool permits_accumulator(AccumulationMode mode, const Summation& summation,
                                       DType candidate);
/// Whether the mode demands one type, so that not even the totals of blocks may be wider.
[[nodiscard]] bool names_accumulator(AccumulationMode mode);

}  // namespace frit::impl
