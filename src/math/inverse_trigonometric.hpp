// Inverse trigonometric functions of f32 and f64.
#pragma once

#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value asin(Value x);
[[nodiscard]] Value acos(Value x);
[[nodiscard]] Value atan(Value x);
[[nodiscard]] Value atan2(Value y, Value x);

}  // namespace frit::impl::math
