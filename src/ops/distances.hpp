// Distances between rows. `order` is that of `vector_norm`.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// From each row of `a` to each row of `b`: [..., m, size] and [..., n, size] give [..., m, n].
[[nodiscard]] Value cross_distances(Value a, Value b, double order);
/// From each row of the matrix `x` to each later one, as a vector.
[[nodiscard]] Value pair_distances(Value x, double order);

}  // namespace frit::impl::ops
