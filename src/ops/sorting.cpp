#include "ops/sorting.hpp"

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

Value integer_of(Value like, Scalar value) {
  return full(like.graph(), value, {});
}

/// Keys that ascend where `x` is in `order`.
Value directed_keys(Value x, Order order) {
  const Value keys = sorting_keys(x);
  return order == Order::Ascending ? keys : map(Op::Not, {keys});
}

Value sorted_positions(Value keys, int axis) {
  return {keys.graph(), keys.graph().add(prim::Sort{axis}, {keys.id()})};
}

}  // namespace

Value sorting_keys(Value x) {
  require_accepted(Operands::Ordered, x.dtype());
  const DType key = bit_width(x.dtype()) == 64 ? DType::I64 : DType::I32;
  if (!is_float(x.dtype())) {
    const bool needs_shift =
        bit_width(x.dtype()) == bit_width(key) && !is_signed_integer(x.dtype());
    return needs_shift ? map(Op::Xor, {bitcast(x, key), integer_of(x, Scalar::lowest(key))})
                       : cast(x, key);
  }
  const Value wide = widen(x);
  const Value magnitude = bitcast(abs(wide), key);
  const Value number = select(wide < 0, -magnitude, magnitude);
  return select(isnan(wide), integer_of(x, Scalar::highest(key)), number);
}

Sorted sort(Value x, int64_t axis, Order order) {
  const Value positions = sorted_positions(directed_keys(x, order), resolve_axis(axis, x.rank()));
  return {gather(x, positions, axis, Negative::Error), positions};
}

Sorted top_k(Value x, const Expr& count, int64_t axis, Order order) {
  const int along = resolve_axis(axis, x.rank());
  Shape shape = x.shape();
  shape[along] = count;
  const Value positions =
      view(sorted_positions(directed_keys(x, order), along), shape, identity_index(shape));
  return {gather(x, positions, axis, Negative::Error), positions};
}

}  // namespace frit::impl::ops
