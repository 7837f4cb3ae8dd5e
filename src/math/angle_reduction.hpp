// Range reduction for the trigonometric functions.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

/// The points that an angle is measured from.
enum class Zeros : uint8_t {
  OfSine,    ///< n pi
  OfCosine,  ///< (n - 1 / 2) pi
  OfBoth,    ///< n pi / 2
};

struct ReducedAngle {
  Value angle;   ///< From the nearest point.
  Value parity;  ///< The lowest bit of that point's n, at the place of the sign.
};

/// Reduces an `x` that is not negative, however large. Infinity gives NaN.
[[nodiscard]] ReducedAngle reduce_angle(Value x, Zeros zeros, Features features);

}  // namespace frit::impl::math
