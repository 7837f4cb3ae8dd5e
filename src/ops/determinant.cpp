// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
#include "ops/determinant.hpp"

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

/// Up to this many rows, the steps are written out, so that they fuse.
constexpr int64_t kMaxUnrolledOrder = 4;

/// The determinant is `product`, as a matrix of one element, times that of `rest`.
struct Elimination {
  Value product;
  Value rest;
};

Shape with_matrices(Shape shape, const Expr& rows, const Expr& columns) {
  shape[shape.size() - 2] = rows;
  shape.back() = columns;
  return shape;
}

/// `rest` has `size` rows and columns, and at least one of each.
Elimination without_first_column(const Elimination& before, const Expr& size) {
  const Shape square = with_matrices(before.rest.shape(), size, size);
  const Value rest = view(before.rest, square, identity_index(square));
  const auto first_column = [](Value x) { return unsqueeze(pick(x, -1, 0), {-1}); };
  const Value best = unsqueeze(reduce(Reduction::ArgMax, abs(first_column(rest)), {-2}), {-2});
  const Value pivot_row =
      gather(rest, broadcast(best, with_matrices(square, 1, size)), -2, Negative::Error);
  const Value pivot = first_column(pivot_row);
  // The first row takes the place of the pivot's.
  const Value is_swapped = map(Op::Eq, {unsqueeze(arange(rest.graph(), 1, size, 1), {1}), best});
  const Value others = select(is_swapped, unsqueeze(pick(rest, -2, 0), {-2}), slice(rest, {-2, 1}));
  const Value factors = first_column(others) / select(equals(pivot, 0), constant(pivot, 1), pivot);
  return {before.product * select(equals(best, 0), pivot, -pivot),
          slice(others, {-1, 1}) - (factors * slice(pivot_row, {-1, 1}))};
}

Value product_of_pivots(Elimination state, const Expr& order) {
  if (order.is_constant() && order.constant_term() <= kMaxUnrolledOrder) {
    for (int64_t size = order.constant_term(); size > 0; --size) {
      state = without_first_column(state, size);
    }
    return state.product;
  }
  const OpenLoop loop = begin_loop(state.rest.graph(), order, "column");
  state = {carry(loop.opener, state.product), carry(loop.opener, state.rest, {-2, -1})};
  // The maximum changes nothing, but shows that the matrices are not empty.
  state = without_first_column(state, max(order - loop.counter, 1));
  return end_loop(loop.opener, std::array{state.product, state.rest}).front();
}

}  // namespace

Value determinant(Value x) {
  require(x.rank() >= 2, Status::InvalidShape, "it needs at least 2 axes");
  const Expr order = require_equal(x.graph(), x.size(x.rank() - 2), x.size(x.rank() - 1));
  const Value all = broadcast(widen(x, Operands::Analytic), with_matrices(x.shape(), order, order));
  const Value one = broadcast(constant(all, 1), with_matrices(x.shape(), 1, 1));
  return cast(squeeze(product_of_pivots({one, all}, order), {-2, -1}), x.dtype());
}

}  // namespace frit::impl::ops
