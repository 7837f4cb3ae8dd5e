#pragma once

#include <cstdint>
#include <span>

#include "scalar/op.hpp"

namespace frit::impl::accuracy {

/// Draws operands for `op` from a mix of all bit patterns, everyday magnitudes, and the places
/// where math functions are hard. A unary op ignores `y`. `Float` is float or double.
template <class Float>
void draw_samples(Op op, uint64_t seed, std::span<Float> x, std::span<Float> y);

}  // namespace frit::impl::accuracy
