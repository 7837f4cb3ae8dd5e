// Ops that count elements, or place them by a running count. Their sizes do not depend on data.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// How often each integer below `length` occurs in `x`, as i64, or the sum of its `weights`. Any
/// other integer fails the run.
[[nodiscard]] Value bincount(Value x, std::optional<Value> weights, const Expr& length);
/// How many of the floats `x` lie in each of `bins` equal parts of [low, high], as i64. The last
/// part includes its end.
[[nodiscard]] Value histogram(Value x, const Expr& bins, double low, double high);

/// Each position of the vector `repeats`, as often as it says. Unless they add up to `length`
/// and none is negative, the run fails with an index of -1.
[[nodiscard]] Value repeated_positions(Value repeats, const Expr& length);

/// `base` with the elements of `values`, in row-major order, where `mask` holds. The base and the
/// mask broadcast together. Too few values fail the run.
[[nodiscard]] Value masked_scatter(Value base, Value mask, Value values);

}  // namespace frit::impl::ops
