// Trigonometric functions of f32 and f64.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value sin(Value x, Features features);
[[nodiscard]] Value cos(Value x, Features features);
[[nodiscard]] Value tan(Value x, Features features);

}  // namespace frit::impl::math
