// Tensors that are made from nothing.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

[[nodiscard]] Value full(Graph& graph, Scalar value, const Shape& shape);
/// Every element is `value`, an expression of the sizes, cast to `type`.
[[nodiscard]] Value full(Graph& graph, const Expr& value, DType type, const Shape& shape);
/// Each element is `value`, an expression of its index, as i64.
[[nodiscard]] Value iota(Graph& graph, const Expr& value, const Shape& shape);
/// Each element is its own coordinate along `axis`, as i64.
[[nodiscard]] Value coordinates_along(Graph& graph, const Shape& shape, int64_t axis);
/// Python's `range`, as i64.
[[nodiscard]] Value arange(Graph& graph, const Expr& start, const Expr& stop, const Expr& step);

/// The length of Python's `range`.
[[nodiscard]] Expr range_length(Graph& graph, const Expr& start, const Expr& stop,
                                const Expr& step);

}  // namespace frit::impl::ops
