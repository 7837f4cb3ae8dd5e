// Hyperbolic functions of f32 and f64, and their inverses.
#pragma once

#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value sinh(Value x);
[[nodiscard]] Value cosh(Value x);
[[nodiscard]] Value tanh(Value x);
/// For f32, through the hardware's exp2 and reciprocal.
[[nodiscard]] Value tanh_by_estimate(Value x);
[[nodiscard]] Value asinh(Value x);
[[nodiscard]] Value acosh(Value x);
[[nodiscard]] Value atanh(Value x);

}  // namespace frit::impl::math
