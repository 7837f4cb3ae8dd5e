// The error function of f32 and f64, and its complement.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value erf(Value x, Features features);
[[nodiscard]] Value erfc(Value x, Features features);

}  // namespace frit::impl::math
