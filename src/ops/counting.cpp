#include "ops/counting.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "ops/conversions.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {

Value bincount(Value x, std::optional<Value> weights, const Expr& length) {
  const Value terms = weights.value_or(full(x.graph(), 1, DType::I64, {}));
  return scatter(full(x.graph(), 0, terms.dtype(), {length}),
                 flattened(broadcast(terms, x.shape())), flattened(x), 0, Negative::Error, Op::Add);
}

Value histogram(Value x, const Expr& bins, double low, double high) {
  require_accepted(Operands::Float, x.dtype());
  require(std::isfinite(low) && std::isfinite(high) && low < high, Status::InvalidArguments,
          "the range from {} to {} is empty or not finite", low, high);
  require_nonnegative(x.graph(), bins - 1, fmt::format("there are {} bins", bins));
  const Value count = full(x.graph(), bins, DType::I64, {});
  // The order of the steps is PyTorch's, so that an element at a border gets the same bin.
  x = widen(x);
  if ((high - low) * static_cast<double>(bins.bounds().max) > std::numeric_limits<float>::max()) {
    x = cast(x, DType::F64);
  }
  const Value place = (x - low) * cast(count, x.dtype()) / (constant(x, high) - low);
  // What lies outside the range goes to a spare bin.
  const Value bin = select((low <= x) & (x <= high),
                           map(Op::Min, {saturating_cast(place, DType::I64), count - 1}), count);
  return slice(bincount(bin, {}, bins + 1), {.stop = bins});
}

Value repeated_positions(Value repeats, const Expr& length) {
  require_accepted(Operands::Integer, repeats.dtype());
  require(repeats.rank() == 1, Status::InvalidShape, "the repeats have the shape {}, not 1 axis",
          repeats.shape());
  // The position at a place is the number of runs that have ended there or before.
  const Value ends = cumsum(cast(repeats, DType::I64), 0);
  const Expr count = repeats.size(0);
  require_nonnegative(repeats.graph(), (min(count, 1) - 1) * length,
                      "there are no repeats to add up");
  const Value is_inner =
      arange(repeats.graph(), 1, count + 1, 1) < full(repeats.graph(), count, DType::I64, {});
  const Value is_complete =
      is_inner | map(Op::Eq, {ends, full(repeats.graph(), length, DType::I64, {})});
  const Value checked = select((0 <= repeats) & is_complete, ends, constant(ends, -1));
  return cumsum(slice(bincount(checked, {}, length + 1), {.stop = length}), 0);
}

Value masked_scatter(Value base, Value mask, Value values) {
  require_same_type(std::array{base, values});
  const Shape shape = broadcast_shape(std::array{base, mask});
  const Value taken = cumsum(cast(flattened(broadcast(mask, shape)), DType::I64), 0);
  // The first of these is read where nothing has been taken yet.
  const Value padded = pad_axis(flattened(values), 0, 1, 0);
  return select(mask, slices_at(padded, reshape(taken, shape)), base);
}

}  // namespace frit::impl::ops
