#include "ops/determinant.hpp"

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {

// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
Value determinant(Value x) {
  constexpr int64_t kMaxOrder = 128;  // Each row takes kernels of its own.
  require(x.rank() >= 2, Status::InvalidShape, "it needs at least 2 axes");
  Graph& graph = x.graph();
  Shape shape = x.shape();
  const Expr order = require_equal(graph, shape[x.rank() - 2], shape.back());
  require(order.is_constant() && order.constant_term() <= kMaxOrder, Status::Unimplemented,
          "the matrices have {} rows, and only a constant number up to {} is supported", order,
          kMaxOrder);
  shape[x.rank() - 2] = shape.back() = order;
  Value rest = broadcast(widen(x, Operands::Analytic), shape);
  shape[x.rank() - 2] = shape.back() = 1;
  Value product = broadcast(constant(rest, 1), shape);
  for (int64_t size = order.constant_term(); size > 0; --size) {
    const Value best =
        unsqueeze(reduce(Reduction::ArgMax, abs(slice(rest, {-1, 0, 1})), {-2}), {-2});
    shape.back() = size;
    const Value pivot_row = gather(rest, broadcast(best, shape), -2, Negative::Error);
    const Value pivot = slice(pivot_row, {-1, 0, 1});
    product = product * select(equals(best, 0), pivot, -pivot);
    // The first row takes the place of the pivot's.
    const Value is_swapped = map(Op::Eq, {unsqueeze(arange(graph, 1, size, 1), {1}), best});
    const Value others = select(is_swapped, slice(rest, {-2, 0, 1}), slice(rest, {-2, 1}));
    const Value factors =
        slice(others, {-1, 0, 1}) / select(equals(pivot, 0), constant(pivot, 1), pivot);
    rest = slice(others, {-1, 1}) - (factors * slice(pivot_row, {-1, 1}));
  }
  return cast(squeeze(product, {-2, -1}), x.dtype());
}

}  // namespace frit::impl::ops
