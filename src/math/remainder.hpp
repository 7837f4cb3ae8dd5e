// The remainder of a division of floats.
#pragma once

#include "math/float_bits.hpp"

namespace frit::impl::math {

/// C's fmod, which is exact.
[[nodiscard]] Value float_rem(Value x, Value y);

}  // namespace frit::impl::math
