// Taking f32 and f64 values apart, and putting them together.
#pragma once

#include <limits>

#include "kernel/lane_operators.hpp"

namespace frit::impl::math {

using lane::Value;
using lane::Values;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

[[nodiscard]] int mantissa_bits(Value x);
[[nodiscard]] int exponent_bias(Value x);
[[nodiscard]] bool is_f32(Value x);

/// The bits of `x`, as an integer of the same width.
[[nodiscard]] Value signed_bits(Value x);
[[nodiscard]] Value unsigned_bits(Value x);
/// `x` with its sign flipped where the top bit of the integer `sign` is set. Its other bits are 0.
[[nodiscard]] Value flip_sign(Value x, Value sign);
/// The top bit of `x` alone, as a signed integer.
[[nodiscard]] Value sign_bit(Value x);

/// Keeps NaN.
[[nodiscard]] Value clamp(Value x, double low, double high);

/// A whole number below a quarter of 2^precision, in the forms that range reductions need.
struct Whole {
  Value number;  ///< As a float.
  /// A signed integer whose low bits are the number plus the exponent bias.
  Value biased_bits;

  [[nodiscard]] Value integer() const;
  /// 2^number for a normal exponent, and 0 for the exponent just below those.
  [[nodiscard]] Value power_of_two() const;
  /// The lowest bit of the number, moved to the place of the sign.
  [[nodiscard]] Value parity() const;
};

[[nodiscard]] Whole nearest_whole(Value x);
/// The whole number nearest to x * factor.
[[nodiscard]] Whole nearest_whole(Value x, Value factor);
/// The same, but held among the exponents of normal numbers. Any `x` gives one of them.
[[nodiscard]] Whole nearest_normal_exponent(Value x, double factor);

/// A whole number within twice the range of exponents, and two factors that make up 2^number.
/// Applying them in turn covers overflow and gradual underflow. At -2 * bias both are 0.
struct WideExponent {
  Value number;
  Value first_factor;
  Value second_factor;
};

/// The one nearest to x * factor, in fewer instructions than `nearest_whole` and `scale` take.
[[nodiscard]] WideExponent nearest_wide_exponent(Value x, double factor);

/// 2^exponent in the type of `model`, for an integer exponent of a normal number.
[[nodiscard]] Value power_of_two(Value model, Value exponent);
/// x * 2^exponent for `x` near 1, rounded once. The exponent may span twice the normal range.
[[nodiscard]] Value scale(Value x, Value exponent);

/// significand * 2^exponent
struct Scaled {
  Value significand;
  Value exponent;  ///< A signed integer.
};

/// Splits a positive normal `x` so that the significand lies in [least, 2 * least).
[[nodiscard]] Scaled split_normal(Value x, double least);
/// The same for any positive finite `x`.
[[nodiscard]] Scaled split(Value x, double least);

}  // namespace frit::impl::math
