// Casts between the types that kernels handle.
#pragma once

#include "math/features.hpp"
#include "math/float_bits.hpp"

namespace frit::impl::math {

/// What `Scalar::cast` gives, up to the payload of a NaN.
[[nodiscard]] Value convert(Value x, DType type, Features features);

/// `convert` for an f32 that the narrow float `type` holds exactly.
[[nodiscard]] Value narrow_exact(Value x, DType type, Features features);

/// The value of a packed `type` in the top bits of each u32, as its `compute_type`.
[[nodiscard]] Value widen_top_bits(Value words, DType type);

}  // namespace frit::impl::math
