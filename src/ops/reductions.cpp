#include "ops/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

/// How many elements of `x` each result covers, in the type of `x`.
Value reduced_count(Value x, const Axes& axes) {
  Expr count = 1;
  for (const int axis : resolve_axes(axes, x.rank())) count = count * x.size(axis);
  return full(x.graph(), count, x.dtype(), {});
}

Value wide_variance(Value x, const Axes& axes, double correction) {
  const Value wide = widen(x);
  const Value freedom = map(Op::Max, {reduced_count(wide, axes) - correction, constant(wide, 0)});
  return reduce(Reduction::SquaredDeviations, wide, axes) / freedom;
}

Value norm_of_magnitudes(Value magnitude, const Axes& axes, double order) {
  if (std::isinf(order)) {
    return reduce(order > 0 ? Reduction::Max : Reduction::Min, magnitude, axes);
  }
  if (order == 0) {
    return reduce(Reduction::Sum, cast(cast(magnitude, DType::Bool), magnitude.dtype()), axes);
  }
  const Value total = reduce(Reduction::Sum, pow(magnitude, constant(magnitude, order)), axes);
  return pow(total, constant(total, 1 / order));
}

/// `x` with its last axis replaced by `sizes`, and read at the coordinate that `source` gives for
/// their indices. It is zero where that lies outside, or where a condition is negative.
Value respaced(Value x, const Shape& sizes,
               const std::function<prim::View(std::span<const Expr>)>& source) {
  Shape shape = x.shape();
  shape.pop_back();
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  const Index index = identity_index(shape);
  prim::View view = source(std::span(index).last(sizes.size()));
  view.map.insert(view.map.begin(), index.begin(), index.begin() + x.rank() - 1);
  view.fill = Scalar::from_int(x.dtype(), 0);
  return {x.graph(), x.graph().view(x.id(), shape, std::move(view))};
}

/// Along the last axis, each element's sum with all before it. The work is quadratic.
Value sums_of_prefixes(Value x) {
  const Expr length = x.size(x.rank() - 1);
  const auto earlier = [](std::span<const Expr> at) {
    return prim::View{{at[1]}, {}, {at[0] - at[1]}};
  };
  return reduce(Reduction::Sum, respaced(x, {length, length}, earlier), {-1});
}

/// The same in blocks, whose totals are summed likewise.
Value running_sums(Value x, bool trusts_hint) {
  constexpr int64_t kBlock = 64;
  const Expr length = x.size(x.rank() - 1);
  if (length.bounds().max <= 2 * kBlock || (trusts_hint && estimate(length) <= 2 * kBlock)) {
    return sums_of_prefixes(x);
  }
  const Expr count = ceil_div(length, kBlock);
  const Value blocks = respaced(x, {count, kBlock}, [](std::span<const Expr> at) {
    return prim::View{{(at[0] * kBlock) + at[1]}};
  });
  const Value totals = reduce(Reduction::Sum, blocks, {-1});
  const Value previous =
      respaced(totals, {count}, [](std::span<const Expr> at) { return prim::View{{at[0] - 1}}; });
  const Value sums =
      sums_of_prefixes(blocks) + unsqueeze(running_sums(previous, /*trusts_hint=*/true), {-1});
  Index map = identity_index(x.shape());
  map.push_back(floor_mod(map.back(), kBlock));
  map[x.rank() - 1] = floor_div(map[x.rank() - 1], kBlock);
  return view(sums, x.shape(), std::move(map));
}

}  // namespace

Value reduce(Reduction reduction, Value x, const Axes& axes) {
  require_accepted(info(reduction).operands, x.dtype());
  if (axes.empty()) return reduce(reduction, unsqueeze(x, {0}), {0});
  std::vector<int> ascending = resolve_axes(axes, x.rank());
  std::ranges::sort(ascending);
  const Value wide = cast(x, compute_type(x.dtype()));
  const Value result{x.graph(), x.graph().reduce(reduction, wide.id(), std::move(ascending))};
  return gives_position(reduction) ? result : cast(result, x.dtype());
}

Value any(Value x, const Axes& axes) {
  return reduce(Reduction::Max, cast(x, DType::Bool), axes);
}

Value all(Value x, const Axes& axes) {
  return reduce(Reduction::Min, cast(x, DType::Bool), axes);
}

Value cumsum(Value x, int64_t axis) {
  require_accepted(Operands::Numeric, x.dtype());
  Axes swapped = axis_range(0, x.rank());
  std::swap(swapped[resolve_axis(axis, x.rank())], swapped.back());
  const Value wide = permute(cast(x, compute_type(x.dtype())), swapped);
  return cast(permute(running_sums(wide, /*trusts_hint=*/false), swapped), x.dtype());
}

Value mean(Value x, const Axes& axes) {
  const Value wide = widen(x, Operands::Analytic);
  return cast(reduce(Reduction::Sum, wide, axes) / reduced_count(wide, axes), x.dtype());
}

Value variance(Value x, const Axes& axes, double correction) {
  return cast(wide_variance(x, axes, correction), x.dtype());
}

Value standard_deviation(Value x, const Axes& axes, double correction) {
  return cast(sqrt(wide_variance(x, axes, correction)), x.dtype());
}

Value logsumexp(Value x, const Axes& axes) {
  const Value wide = widen(x);
  const Value greatest = reduce(Reduction::Max, wide, axes);
  const Value shift = select(isinf(greatest), constant(wide, 0), greatest);
  const Value total = reduce(Reduction::Sum, exp(wide - unsqueeze(shift, axes)), axes);
  return cast(log(total) + shift, x.dtype());
}

Value vector_norm(Value x, const Axes& axes, double order) {
  const Value wide = widen(x, Operands::Analytic);
  const Value magnitude = order == 2 && is_float(x.dtype()) ? wide : abs(wide);
  return cast(norm_of_magnitudes(magnitude, axes, order), real_type(x.dtype()));
}

}  // namespace frit::impl::ops
