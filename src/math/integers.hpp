// The integer ops that native instructions leave undefined for some operands, or lack.
#pragma once

#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value integer_div(Value a, Value b);
[[nodiscard]] Value integer_rem(Value a, Value b);
[[nodiscard]] Value shift_left(Value a, Value count);
[[nodiscard]] Value shift_right(Value a, Value count);
[[nodiscard]] Value integer_pow(Value base, Value exponent);

}  // namespace frit::impl::math
