// Logarithms of f32 and f64.
#pragma once

#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value log(Value x);
[[nodiscard]] Value log2(Value x);
[[nodiscard]] Value log10(Value x);
[[nodiscard]] Value log1p(Value x);

/// x = (1 + fraction) * 2^exponent, with 1 + fraction between sqrt(1 / 2) and sqrt(2).
struct LogArgument {
  Value fraction;  ///< Always finite.
  Value exponent;  ///< A float. Where the logarithm is infinite or NaN, so is this.
};

[[nodiscard]] LogArgument reduce_for_log(Value x);

}  // namespace frit::impl::math
