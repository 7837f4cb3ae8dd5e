#include "ops/ranks.hpp"

#include <array>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The length of `axis`, which must have an element to choose.
Expr length_to_rank(Value x, int64_t axis) {
  const Expr length = x.size(resolve_axis(axis, x.rank()));
  require_nonnegative(x.graph(), length - 1, fmt::format("axis {} has no elements", axis));
  return length;
}

/// One element of each row along `axis`.
Value one_of_each_row(Value x, Value positions, int64_t axis) {
  return squeeze(gather(x, unsqueeze(positions, {axis}), axis, Negative::Error), {axis});
}

Sorted at_ranks(const Sorted& sorted, Value ranks, int64_t axis) {
  return {one_of_each_row(sorted.values, ranks, axis),
          one_of_each_row(sorted.positions, ranks, axis)};
}

/// The lower or the upper of the two middle elements.
Sorted middle(Value x, int64_t axis, bool skips_nans, bool is_upper) {
  const Expr length = length_to_rank(x, axis);
  if (skips_nans && is_float(x.dtype())) {
    const Value numbers =
        reduce(Reduction::Sum, cast(map(Op::Not, {isnan(x)}), DType::I64), {axis});
    // The division rounds towards zero, so a row of NaNs gives its first.
    return at_ranks(sort(x, axis, Order::Ascending), (is_upper ? numbers : numbers - 1) / 2, axis);
  }
  // Reading ranks that do not depend on data lets the sort select them.
  const Sorted chosen = kth_value(x, axis, floor_div(is_upper ? length : length - 1, 2));
  if (!is_float(x.dtype())) return chosen;
  const Value first_nan = reduce(Reduction::ArgMax, cast(isnan(x), DType::U8), {axis});
  const Value positions = select(any(isnan(x), {axis}), first_nan, chosen.positions);
  return {one_of_each_row(x, positions, axis), positions};
}

/// One step of a bisection: from the bounds of a range, those of its half.
std::vector<Value> bisect(Value rows, Value wanted, const Search& search,
                          std::span<const Value> bounds) {
  const Value low = bounds[0];
  const Value high = bounds[1];
  const Value middle = map(Op::Shr, {low + high, constant(low, 1)});
  const Value last = full(rows.graph(), rows.size(rows.rank() - 1) - 1, DType::I64, {});
  const Value inside = map(Op::Min, {middle, last});
  Value probe =
      rows.rank() == 1 ? slices_at(rows, inside) : gather(rows, inside, -1, Negative::Error);
  if (!search.has_unordered_nans) {
    probe = sorting_keys(probe);
    wanted = sorting_keys(wanted);
  }
  const Value is_past = search.is_right ? wanted < probe : wanted <= probe;
  return {select(is_past, low, map(Op::Min, {middle + 1, high})), select(is_past, middle, high)};
}

/// The number of bits of `size`, as a size that the run computes.
Expr measure_bit_length(Graph& graph, const Expr& size) {
  constexpr int64_t kBits = 63;
  const Value shifted =
      map(Op::Shr, {full(graph, size, DType::I64, {}), arange(graph, 0, kBits, 1)});
  return measure_up_to(reduce(Reduction::Sum, cast(0 < shifted, DType::I64), {0}), kBits, "steps");
}

}  // namespace

Sorted kth_value(Value x, int64_t axis, const Expr& rank) {
  const Expr length = length_to_rank(x, axis);
  require_nonnegative(x.graph(), min(rank, length - 1 - rank),
                      fmt::format("{} elements have no rank {}", length, rank));
  const Sorted sorted = sort(x, axis, Order::Ascending);
  return {pick(sorted.values, axis, rank), pick(sorted.positions, axis, rank)};
}

Sorted median(Value x, int64_t axis, bool skips_nans) {
  return middle(x, axis, skips_nans, /*is_upper=*/false);
}

Value mean_median(Value x, int64_t axis, bool skips_nans) {
  const Sorted lower = middle(x, axis, skips_nans, /*is_upper=*/false);
  const Sorted upper = middle(x, axis, skips_nans, /*is_upper=*/true);
  const Value mean = cast((widen(lower.values) + widen(upper.values)) / 2, x.dtype());
  // The sum of a single middle element with itself could overflow.
  return select(map(Op::Eq, {lower.positions, upper.positions}), lower.values, mean);
}

Sorted mode(Value x, int64_t axis) {
  length_to_rank(x, axis);
  const Sorted sorted = sort(x, axis, Order::Ascending);
  const Value ranks = coordinates_along(x.graph(), x.shape(), axis);
  const Value starts_run = map(Op::Ne, {sorted.values, roll(sorted.values, axis, 1)});
  const Value starts = scan(Reduction::Max, select(starts_run, ranks, constant(ranks, 0)), axis);
  return at_ranks(sorted, reduce(Reduction::ArgMax, ranks - starts, {axis}), axis);
}

Value positions_of_extremes(Value x, Value extremes, int64_t axis) {
  const Value positions = coordinates_along(x.graph(), x.shape(), axis);
  const Value reaches = map(Op::Eq, {x, extremes}) | isnan(x);
  return scan(Reduction::Max, select(reaches, positions, constant(positions, 0)), axis);
}

Value search_sorted(Value rows, Value wanted, const Search& search) {
  Graph& graph = rows.graph();
  require_same_type(std::array{rows, wanted});
  require_accepted(Operands::Ordered, rows.dtype());
  require(rows.rank() == 1 || (rows.rank() > 1 && rows.rank() == wanted.rank()),
          Status::InvalidShape, "the rows must be a vector, or have the rank of what is wanted");
  for (int axis = 0; axis + 1 < rows.rank(); ++axis) {
    require_equal(graph, rows.size(axis), wanted.size(axis));
  }
  const Expr length = rows.size(rows.rank() - 1);
  std::vector bounds{full(graph, 0, DType::I64, wanted.shape()),
                     full(graph, length, DType::I64, wanted.shape())};
  const auto halve = [&](const Expr& /*step*/, std::span<const Value> range) {
    return bisect(rows, wanted, search, range);
  };
  if (!length.is_constant()) {
    return repeat(graph, measure_bit_length(graph, length), bounds, halve).front();
  }
  // Written out, the steps fuse into one kernel.
  for (int64_t left = length.constant_term(); left > 0; left /= 2) bounds = halve(0, bounds);
  return bounds.front();
}

}  // namespace frit::impl::ops
