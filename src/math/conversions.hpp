// Casts between all types.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

/// What `Scalar::cast` gives, up to the payload of a NaN.
[[nodiscard]] Value convert(Value x, DType type, Features features);

/// `convert` for an f32 that the narrow float `type` holds exactly.
[[nodiscard]] Value narrow_exact(Value x, DType type, Features features);

}  // namespace frit::impl::math
