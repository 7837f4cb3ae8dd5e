// Exponentials of f32 and f64.
#pragma once

#include "math/double_word.hpp"
#include "math/features.hpp"

namespace frit::impl::math {

[[nodiscard]] Value exp(Value x, Features features);
[[nodiscard]] Value exp2(Value x);
[[nodiscard]] Value expm1(Value x);

// The same for f32 in half the instructions, through the hardware's exp2.
[[nodiscard]] Value exp_by_estimate(Value x);
[[nodiscard]] Value exp2_by_estimate(Value x);

/// exp(x) / 2, which is finite a little longer than exp(x).
[[nodiscard]] Value half_exp(Value x);

/// A cheap expm1 for |x| < 80. Its error grows with exp(x), so it serves functions that saturate.
[[nodiscard]] Value moderate_expm1(Value x);

/// exp(x) to little more than half an ULP, with the power of two still to be applied by `scale`.
[[nodiscard]] Scaled precise_exp(DoubleWord x);

}  // namespace frit::impl::math
