#include "ops/distances.hpp"

#include <array>

#include "ops/counting.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// Along the last axis. Rows without elements are all the same point.
Value distance(Value a, Value b, double order) {
  const Value differences = widen(a) - widen(b);
  const bool is_empty = differences.size(differences.rank() - 1) == 0;
  return cast(vector_norm(differences, {-1}, is_empty ? 1 : order), a.dtype());
}

}  // namespace

Value cross_distances(Value a, Value b, double order) {
  require_same_type(std::array{a, b});
  require(a.rank() >= 2 && b.rank() >= 2, Status::InvalidShape, "an operand has no rows");
  require_equal(a.graph(), a.size(a.rank() - 1), b.size(b.rank() - 1));
  return distance(unsqueeze(a, {-2}), unsqueeze(b, {-3}), order);
}

Value pair_distances(Value x, double order) {
  require(x.rank() == 2, Status::InvalidShape, "it takes a matrix");
  Graph& graph = x.graph();
  const Expr rows = x.size(0);
  const Expr pairs = floor_div(rows * max(rows - 1, 0), 2);
  const Value first = repeated_positions(arange(graph, rows - 1, -1, -1), pairs);
  const Value skipped = first * (full(graph, (2 * rows) - 3, DType::I64, {}) - first) / 2;
  const Value second = arange(graph, 1, pairs + 1, 1) - skipped;
  return distance(slices_at(x, first), slices_at(x, second), order);
}

}  // namespace frit::impl::ops
