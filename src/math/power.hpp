// Powers of f32 and f64.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

[[nodiscard]] Value float_pow(Value x, Value y, Features features);

}  // namespace frit::impl::math
