#include "ops/creation.hpp"

#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::ops {

Value full(Graph& graph, Scalar value, const Shape& shape) {
  return {graph, graph.fill(value, shape)};
}

Value full(Graph& graph, const Expr& value, DType type, const Shape& shape) {
  if (const auto known = value.as_constant()) {
    return full(graph, Scalar::from_int(type, *known), shape);
  }
  return broadcast(cast({graph, graph.iota(value, {})}, type), shape);
}

Value iota(Graph& graph, const Expr& value, const Shape& shape) {
  return {graph, graph.iota(value, shape)};
}

Value coordinates_along(Graph& graph, const Shape& shape, int64_t axis) {
  const int along = resolve_axis(axis, static_cast<int>(shape.size()));
  return iota(graph, identity_index(shape)[along], shape);
}

Value arange(Graph& graph, const Expr& start, const Expr& stop, const Expr& step) {
  const Expr length = range_length(graph, start, stop, step);
  return {graph, graph.iota(start + (step * Expr::index(0, length)), {length})};
}

Expr range_length(Graph& graph, const Expr& start, const Expr& stop, const Expr& step) {
  if (provably_lt(step, 0)) return max(ceil_div(start - stop, -step), 0);
  require_nonnegative(
      graph, step - 1,
      fmt::format("the step is {}, and must be positive or known to be negative", step));
  return max(ceil_div(stop - start, step), 0);
}

}  // namespace frit::impl::ops
