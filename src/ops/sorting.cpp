#include "ops/sorting.hpp"

#include <cmath>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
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

/// Keys that ascend where `x` is in `order`.
Value directed_keys(Value x, Order order) {
  require_accepted(Operands::Ordered, x.dtype());
  const Value keys = sorting_keys(x);
  return order == Order::Ascending ? keys : map(Op::Not, {keys});
}

Value sorted_positions(Value keys, int axis) {
  return {keys.graph(), keys.graph().add(prim::Sort{axis}, {keys.id()})};
}

Shape resized_along(Shape shape, int axis, const Expr& size) {
  shape[axis] = size;
  return shape;
}

Value first_by_sorting(Value keys, const Expr& count, int axis) {
  const Shape shape = resized_along(keys.shape(), axis, count);
  return view(sorted_positions(keys, axis), shape, identity_index(shape));
}

/// The least `count` keys lie in the `count` blocks with the least minima, so only those are
/// sorted. Blocks keep their order, and the padding comes last, so ties fall as in a stable sort.
Value first_by_blocks(Value keys, int64_t count, int64_t block, int axis) {
  const Shape none(keys.rank(), 0);
  const Expr missing = ceil_div(keys.size(axis), block) * block - keys.size(axis);
  const Value padded = pad(keys, none, resized_along(none, axis, missing), PadMode::Constant,
                           Scalar::highest(keys.dtype()));
  const Value minima = reduce(Reduction::Min, windows(padded, axis, block, block, 1), {-1});
  const Value best = first_by_sorting(minima, count, axis);
  const Value kept = gather(best, sorted_positions(best, axis), axis, Negative::Error);

  const Shape shape = resized_along(keys.shape(), axis, count * block);
  Index index = identity_index(shape);
  const Value within = iota(keys.graph(), floor_mod(index[axis], block), shape);
  index[axis] = floor_div(index[axis], block);
  const Value candidates = view(kept, shape, index) * static_cast<double>(block) + within;
  const Value first =
      first_by_sorting(gather(padded, candidates, axis, Negative::Error), count, axis);
  return gather(candidates, first, axis, Negative::Error);
}

Value first_positions(Value keys, const Expr& count, int axis) {
  constexpr int64_t kLeastBlock = 8;  // Smaller blocks save less than the further kernels cost.
  const int64_t wanted = count.as_constant().value_or(0);
  const int64_t length = keys.size(axis).as_constant().value_or(0);
  const int64_t ratio = wanted > 0 ? length / wanted : 0;
  const auto block = static_cast<int64_t>(std::sqrt(ratio));  // The two sorts are equally long.
  return block < kLeastBlock ? first_by_sorting(keys, count, axis)
                             : first_by_blocks(keys, wanted, block, axis);
}

}  // namespace

Sorted sort(Value x, int64_t axis, Order order) {
  const Value positions = sorted_positions(directed_keys(x, order), resolve_axis(axis, x.rank()));
  return {gather(x, positions, axis, Negative::Error), positions};
}

Sorted top_k(Value x, const Expr& count, int64_t axis, Order order) {
  const Value positions =
      first_positions(directed_keys(x, order), count, resolve_axis(axis, x.rank()));
  return {gather(x, positions, axis, Negative::Error), positions};
}

}  // namespace frit::impl::ops
