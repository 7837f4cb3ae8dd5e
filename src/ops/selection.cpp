#include "ops/selection.hpp"

#include <array>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/sorting.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

Value positions_along(Value vector) {
  return arange(vector.graph(), 0, vector.size(0), 1);
}

/// A vector of `size` i64, with each of `values` at its position, and 0 elsewhere.
Value placed_at(Value values, Value positions, const Expr& size) {
  return scatter(full(values.graph(), 0, DType::I64, {size}), values, positions, 0, Negative::Error,
                 std::nullopt);
}

/// For each of `flags`, the position among those that hold of the last one so far.
Value ranks_among(Value flags) {
  const DType type = flags.size(0).bounds().max <= INT32_MAX ? DType::I32 : DType::I64;
  return cast(cumsum(cast(flags, type), 0), DType::I64) - 1;
}

/// The positions of the first `count` of the `flags` that hold, and then -1.
Value first_true_positions(Value flags, const Expr& count) {
  Graph& graph = flags.graph();
  require_nonnegative(graph, count, fmt::format("the count is {}", count));
  // All other positions go to a spare element at the end.
  const Value spare = full(graph, count, DType::I64, {});
  const Value targets = select(flags, map(Op::Min, {ranks_among(flags), spare}), spare);
  const Value placed = scatter(full(graph, -1, DType::I64, {count + 1}), positions_along(flags),
                               targets, 0, Negative::Error, std::nullopt);
  return slice(placed, {.stop = count});
}

/// The row-major `positions` in `x` as coordinates, with a row for each.
Value coordinates_in(Value x, Value positions) {
  Value rest = unsqueeze(positions, {1});
  if (x.rank() == 0) return slice(rest, {1, 0, 0});
  std::vector<Value> columns(x.rank(), rest);
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const Value size = full(x.graph(), x.size(axis), DType::I64, {});
    columns[axis] = map(Op::Rem, {rest, size});
    rest = rest / size;
  }
  columns.front() = rest;
  return concat(columns, 1);
}

void require_mask(Value mask) {
  require(mask.dtype() == DType::Bool, Status::InvalidDataType, "the mask is {}, not bool",
          mask.dtype());
}

/// The positions of the rows of `keys` in lexicographic order. It is a radix sort: a stable sort
/// by each column, from the last to the first.
Value lexicographic_order(Value keys) {
  const auto sort_by_column = [&](const Expr& step, std::span<const Value> order) {
    const Value column = slices_at(at_step(flip(keys, {1}), 1, step), order[0]);
    return std::vector{slices_at(order[0], sort(column, 0, Order::Ascending).positions)};
  };
  return repeat(keys.graph(), keys.size(1), std::array{positions_along(keys)}, sort_by_column)[0];
}

}  // namespace

Value flat_nonzero(Value x) {
  Graph& graph = x.graph();
  const Value flags = flattened(cast(x, DType::Bool));
  if (const std::optional<Scalar> known = flags.uniform_value()) {
    return arange(graph, 0, known->to_int() * flags.size(0), 1);
  }
  const Value total = reduce(Reduction::Sum, cast(flags, DType::I64), {0});
  return first_true_positions(flags, measure_up_to(total, flags.size(0), "count"));
}

Value nonzero(Value x, const std::optional<Expr>& count, int64_t fill) {
  if (!count) return coordinates_in(x, flat_nonzero(x));
  const Value positions = first_true_positions(flattened(cast(x, DType::Bool)), *count);
  return select(unsqueeze(positions < 0, {1}), full(x.graph(), fill, DType::I64, {}),
                coordinates_in(x, positions));
}

Value compress(Value x, Value condition, int64_t axis, const std::optional<Expr>& count) {
  require_mask(condition);
  require(condition.rank() == 1, Status::InvalidShape, "the condition has the shape {}, not 1 axis",
          condition.shape());
  if (!count) return slices_at(x, flat_nonzero(condition), axis);
  const Value after_zeros = pad_axis(x, axis, 1, 0);
  return slices_at(after_zeros, first_true_positions(condition, *count) + 1, axis);
}

Value masked_select(Value x, Value mask, const std::optional<Expr>& count) {
  const Shape shape = broadcast_shape(std::array{x, mask});
  return compress(flattened(broadcast(x, shape)), flattened(broadcast(mask, shape)), 0, count);
}

Unique unique(Value x, int64_t axis, bool is_sorted) {
  Graph& graph = x.graph();
  const int along = resolve_axis(axis, x.rank());
  const Expr length = x.size(along);
  Shape others = x.shape();
  others.erase(others.begin() + along);
  const Value keys = reshape(move_axis(sorting_keys(x), along, 0), {length, element_count(others)});

  // Equal slices are now neighbours, and form a run that starts with their first occurrence.
  const Value order = lexicographic_order(keys);
  const Value rows = slices_at(keys, order);
  const Value previous = pad_axis(rows, 0, 1, -1);
  const Value starts_run = any(map(Op::Ne, {rows, previous}), {1}) | (positions_along(order) < 1);
  const Value starts = flat_nonzero(starts_run);
  const Value ends =
      slice(concat(std::array{starts, full(graph, length, DType::I64, {1})}, 0), {0, 1});

  Value first_positions = slices_at(order, starts);
  Value counts = ends - starts;
  Value inverse = placed_at(ranks_among(starts_run), order, length);
  if (!is_sorted) {
    const Sorted by_first = sort(first_positions, 0, Order::Ascending);
    first_positions = by_first.values;
    counts = slices_at(counts, by_first.positions);
    inverse =
        slices_at(placed_at(positions_along(starts), by_first.positions, starts.size(0)), inverse);
  }
  return {slices_at(x, first_positions, along), first_positions, inverse, counts};
}

}  // namespace frit::impl::ops
