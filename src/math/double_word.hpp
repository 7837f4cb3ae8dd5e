// Numbers of twice the precision, held as the unevaluated sum of two floats.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

struct DoubleWord {
  Value high;
  Value low;
};

/// a + b exactly, if `a` is the larger in magnitude or a multiple of the last place of `b`.
[[nodiscard]] DoubleWord exact_sum(Value a, Value b);
/// a * b exactly, if nothing comes near overflow or underflow.
[[nodiscard]] DoubleWord exact_product(Value a, Value b, Features features);

/// The high words must meet the condition of `exact_sum`.
[[nodiscard]] DoubleWord add(DoubleWord a, DoubleWord b);
[[nodiscard]] DoubleWord multiply(DoubleWord a, DoubleWord b, Features features);
[[nodiscard]] DoubleWord divide(Value a, DoubleWord b, Features features);

}  // namespace frit::impl::math
