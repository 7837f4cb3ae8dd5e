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

/// Signed integers in the same order as the elements of `x`.
Value sorting_keys(Value x) {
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

Value sorted_positions(Value x, int axis, Order order) {
  require_accepted(Operands::Ordered, x.dtype());
  const Value keys = sorting_keys(x);
  const Value directed = order == Order::Ascending ? keys : map(Op::Not, {keys});
  return {x.graph(), x.graph().add(prim::Sort{axis}, {directed.id()})};
}

}  // namespace

Sorted sort(Value x, int64_t axis, Order order) {
  const Value positions = sorted_positions(x, resolve_axis(axis, x.rank()), order);
  return {gather(x, positions, axis, Negative::Error), positions};
}

Sorted top_k(Value x, const Expr& count, int64_t axis, Order order) {
  const int resolved = resolve_axis(axis, x.rank());
  Shape shape = x.shape();
  shape[resolved] = count;
  const Value positions = view(sorted_positions(x, resolved, order), shape, identity_index(shape));
  return {gather(x, positions, axis, Negative::Error), positions};
}

}  // namespace frit::impl::ops
