#include "ops/reductions.hpp"

#include <algorithm>
#include <cmath>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

/// How many elements of `x` each result covers, in the type of `x`.
Value reduced_count(Value x, const Axes& axes) {
  Expr count = 1;
  for (const int axis : resolve_axes(axes, x.rank())) count = count * x.size(axis);
  return full(x.graph(), count, x.dtype(), {});
}

/// In f64, since the squares of narrower floats can leave their type's range where the variance or
/// its root does not.
Value wide_variance(Value x, const Axes& axes, double correction) {
  const Value wide = cast(widen(x), DType::F64);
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

Value scan(Reduction reduction, Value x, int64_t axis) {
  return {x.graph(), x.graph().add(prim::Scan{reduction, resolve_axis(axis, x.rank())}, {x.id()})};
}

Value cumsum(Value x, int64_t axis) {
  require_accepted(Operands::Numeric, x.dtype());
  return scan(Reduction::Sum, x, axis);
}

Value logcumsumexp(Value x, int64_t axis) {
  const int along = resolve_axis(axis, x.rank());
  const int64_t longest = std::min(x.size(along).bounds().max, int64_t{1} << kMaxElementsLog2);
  // Each step doubles the reach. One shared maximum would lose rows that span a wide range.
  Value totals = widen(x);
  for (int64_t reach = 1; reach < longest; reach *= 2) {
    const Scalar nothing = Scalar::lowest(totals.dtype());
    totals = logaddexp(totals, pad_axis(totals, along, reach, -reach, nothing));
  }
  return cast(totals, x.dtype());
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
