#include "ops/bags.hpp"

#include <array>

#include "ops/counting.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// Which bag each index belongs to, if any.
class Membership {
 public:
  Membership(Value indices, Value offsets, const BagOptions& options)
      : count_(offsets.size(0) - (options.has_end ? 1 : 0)),
        started_(bags_started(offsets, indices.size(0))),
        has_end_(options.has_end),
        counts_(full(indices.graph(), 1, DType::Bool, indices.shape())) {
    require_nonnegative(indices.graph(), count_, "there is no offset to end the bags");
    if (options.has_end) counts_ = started_ <= number(count_);
    if (options.padding)
      counts_ = counts_ & map(Op::Ne, {cast(indices, DType::I64), number(*options.padding)});
  }

  [[nodiscard]] Value owners() const {
    return (has_end_ ? map(Op::Min, {started_, number(count_)}) : started_) - 1;
  }

  /// Combines the entries of `terms`, which has one for each index, by bag.
  [[nodiscard]] Value combined(Value terms, Op op, Scalar identity) const {
    Graph& graph = terms.graph();
    Shape shape = terms.shape();
    shape[0] = count_;
    const Value kept =
        select(broadcast_from(counts_, terms.shape(), 0), terms, full(graph, identity, {}));
    return set_index(full(graph, identity, shape), kept, std::array{owners()}, {0}, Negative::Error,
                     op);
  }

 private:
  /// For each position, how many offsets are at or before it.
  static Value bags_started(Value offsets, const Expr& length) {
    const DType type = offsets.size(0).bounds().max <= INT32_MAX ? DType::I32 : DType::I64;
    // An offset that is out of order becomes -1, which fails the run.
    const Value wide = cast(offsets, DType::I64);
    const Value earlier = pad_axis(wide, 0, 1, -1);
    const Value marks = bincount(select(earlier <= wide, wide, constant(wide, -1)),
                                 full(offsets.graph(), 1, type, {}), length + 1);
    return cast(cumsum(slice(marks, {.stop = length}), 0), DType::I64);
  }

  [[nodiscard]] Value number(const Expr& value) const {
    return full(started_.graph(), value, DType::I64, {});
  }

  Expr count_;
  Value started_;
  bool has_end_;
  Value counts_;
};

/// Without padding, the offsets alone give the sizes.
Value bag_sizes(const Membership& membership, Value indices, Value offsets,
                const BagOptions& options) {
  Graph& graph = indices.graph();
  if (options.padding) {
    return membership.combined(full(graph, 1, DType::I64, indices.shape()), Op::Add,
                               Scalar::from_int(DType::I64, 0));
  }
  Value bounds = cast(offsets, DType::I64);
  if (!options.has_end) {
    bounds = concat(std::array{bounds, full(graph, indices.size(0), DType::I64, {1})}, 0);
  }
  return slice(bounds, {.start = 1}) - slice(bounds, {.stop = -1});
}

/// As in PyTorch, a NaN only wins if it is in the first row of its bag.
Value without_later_nans(const Membership& membership, Value rows) {
  const Value positions = arange(rows.graph(), 0, rows.size(0), 1);
  const Value firsts = membership.combined(positions, Op::Min, Scalar::highest(DType::I64));
  const Value own_first = slices_at(firsts, membership.owners());
  return select(isnan(rows) & unsqueeze(own_first < positions, {1}),
                full(rows.graph(), Scalar::lowest(rows.dtype()), {}), rows);
}

/// The index of the first of the `rows` of each bag that reaches its maximum.
Value first_winners(const Membership& membership, Value rows, Value maxima, Value indices) {
  Graph& graph = rows.graph();
  const Expr length = indices.size(0);
  const Value own = slices_at(maxima, membership.owners());
  const Value none = full(graph, length, DType::I64, {});
  const Value positions = unsqueeze(arange(graph, 0, length, 1), {1});
  const Value first = membership.combined(select((own <= rows) | isnan(rows), positions, none),
                                          Op::Min, Scalar::highest(DType::I64));
  const Value with_spare = pad_axis(indices, 0, 0, 1);
  return slices_at(with_spare, map(Op::Min, {first, none}));
}

}  // namespace

Bags embedding_bag(Value table, Value indices, Value offsets, const BagOptions& options) {
  require(table.rank() == 2 && indices.rank() == 1 && offsets.rank() == 1, Status::InvalidShape,
          "the table needs 2 axes, and the indices and the offsets 1");
  Value rows = widen(slices_at(table, indices));
  if (options.weights) {
    rows = rows * broadcast_from(cast(*options.weights, rows.dtype()), rows.shape(), 0);
  }
  const Membership membership(indices, offsets, options);
  const Value sizes = bag_sizes(membership, indices, offsets, options);
  const Value column_of_sizes = unsqueeze(sizes, {1});
  if (options.mode == BagMode::Max) {
    rows = without_later_nans(membership, rows);
    const Value maxima = membership.combined(rows, Op::Max, Scalar::lowest(rows.dtype()));
    const Value result = select(0 < column_of_sizes, maxima, constant(maxima, 0));
    return {cast(result, table.dtype()), membership.owners(), sizes,
            cast(first_winners(membership, rows, maxima, indices), DType::I64)};
  }
  Value sums = membership.combined(rows, Op::Add, Scalar::from_int(rows.dtype(), 0));
  if (options.mode == BagMode::Mean) {
    sums = sums / cast(map(Op::Max, {column_of_sizes, constant(sizes, 1)}), sums.dtype());
  }
  return {cast(sums, table.dtype()), membership.owners(), sizes,
          full(table.graph(), 0, DType::I64, sums.shape())};
}

}  // namespace frit::impl::ops
