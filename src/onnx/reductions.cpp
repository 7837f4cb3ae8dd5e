#include "ops/reductions.hpp"

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/determinant.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/sorting.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

using Reducer = Value (*)(Value x, const Axes& axes);

template <Reducer Function>
Values import_reduce(Use& use) {
  const Value x = use[0];
  Axes axes = use.axes_at(1).value_or(Axes());
  if (!use.flag("noop_with_empty_axes") && axes.empty()) axes = axis_range(0, x.rank());
  const Value result = cast(Function(cast(x, compute_type(x.dtype())), axes), x.dtype());
  return {use.flag("keepdims", true) ? unsqueeze(result, axes) : result};
}

template <Reduction Kind>
Value reduced_by(Value x, const Axes& axes) {
  return reduce(Kind, x, axes);
}

/// For the reductions that ONNX also defines for integers, and Frit only for floats.
Value as_real(Value x) {
  return is_integer(x.dtype()) ? cast(x, DType::F64) : x;
}

Value reduced_mean(Value x, const Axes& axes) {
  return mean(as_real(x), axes);
}

Value reduced_l1(Value x, const Axes& axes) {
  return reduce(Reduction::Sum, abs(x), axes);
}

Value reduced_l2(Value x, const Axes& axes) {
  return vector_norm(as_real(x), axes, 2);
}

Value reduced_log_sum(Value x, const Axes& axes) {
  return log(reduce(Reduction::Sum, as_real(x), axes));
}

Value reduced_log_sum_exp(Value x, const Axes& axes) {
  return logsumexp(as_real(x), axes);
}

Value reduced_sum_square(Value x, const Axes& axes) {
  return reduce(Reduction::Sum, x * x, axes);
}

template <Reduction Kind>
Values import_arg_extreme(Use& use) {
  const Value x = use[0];
  const int axis = resolve_axis(use.integer("axis", 0), x.rank());
  const Value position = use.flag("select_last_index")
                             ? full(use.graph(), x.size(axis) - 1, DType::I64, {}) -
                                   reduce(Kind, flip(x, {axis}), {axis})
                             : reduce(Kind, x, {axis});
  return {use.flag("keepdims", true) ? unsqueeze(position, {axis}) : position};
}

template <Reduction Kind>
Values import_cumulative(Use& use) {
  Value x = use[0];
  const int axis = resolve_axis(use.number(use[1]).cast(DType::I64).to_int(), x.rank());
  const Axes reversed = use.flag("reverse") ? Axes{axis} : Axes{};
  x = flip(x, reversed);
  if (use.flag("exclusive")) {
    x = pad_axis(x, axis, 1, -1, Scalar::from_int(x.dtype(), Kind == Reduction::Product ? 1 : 0));
  }
  return {flip(scan(Kind, x, axis), reversed)};
}

Values import_log_cum_sum_exp(Use& use) {
  return {logcumsumexp(use[0], use.integer("axis", 0))};
}

Values import_det(Use& use) {
  return {determinant(use.ranked(0, 2))};
}

Values import_top_k(Use& use) {
  use.ignore({"sorted"});
  const Expr count = use.opset() < 10 ? use.integer("k") : use.size(use[1]);
  const Order order = use.flag("largest", true) ? Order::Descending : Order::Ascending;
  const Sorted best = top_k(use[0], count, use.integer("axis", -1), order);
  return {best.values, best.positions};
}

}  // namespace

OpRows reduction_ops() {
  return {
      {"ArgMax", 1, import_arg_extreme<Reduction::ArgMax>},
      {"ArgMin", 1, import_arg_extreme<Reduction::ArgMin>},
      {"CumProd", 2, import_cumulative<Reduction::Product>},
      {"CumSum", 2, import_cumulative<Reduction::Sum>},
      {"Det", 1, import_det},
      {"LogCumSumExp", 1, import_log_cum_sum_exp},
      {"ReduceL1", 2, import_reduce<reduced_l1>},
      {"ReduceL2", 2, import_reduce<reduced_l2>},
      {"ReduceLogSum", 2, import_reduce<reduced_log_sum>},
      {"ReduceLogSumExp", 2, import_reduce<reduced_log_sum_exp>},
      {"ReduceMax", 2, import_reduce<reduced_by<Reduction::Max>>},
      {"ReduceMean", 2, import_reduce<reduced_mean>},
      {"ReduceMin", 2, import_reduce<reduced_by<Reduction::Min>>},
      {"ReduceProd", 2, import_reduce<reduced_by<Reduction::Product>>},
      {"ReduceSum", 2, import_reduce<reduced_by<Reduction::Sum>>},
      {"ReduceSumSquare", 2, import_reduce<reduced_sum_square>},
      {"TopK", 2, import_top_k},
  };
}

}  // namespace frit::impl::onnx
