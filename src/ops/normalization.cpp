#include "ops/normalization.hpp"

#include <array>
#include <limits>

#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kNormChannelAxis = 1;

Value below_maximum(Value x, int64_t axis) {
  return x - unsqueeze(reduce(Reduction::Max, x, {axis}), {axis});
}

Value is_hidden_row(Value x, int64_t axis) {
  return equals(reduce(Reduction::Max, x, {axis}), -std::numeric_limits<double>::infinity());
}

/// A weight, bias or statistic of the norm of `x`, in the type that the norm computes in.
Value widen_parameter(Value parameter, Value x) {
  if (parameter.dtype() != compute_type(x.dtype())) require_same_type(std::array{x, parameter});
  return widen(parameter);
}

/// Repeats `parameter`, which has one element for each channel, over the shape of `x`.
Value over_channels(Value parameter, Value x) {
  require(parameter.rank() == 1, Status::InvalidShape,
          "a parameter has shape {}, not one element for each channel", parameter.shape());
  return broadcast_from(parameter, x.shape(), kNormChannelAxis);
}

Value over_rows(Value parameter, Value x) {
  return broadcast(parameter, x.shape());
}

/// Scales and shifts `normalized`, and rounds it to the type of `x`.
Value finish(Value normalized, Value x, const Affine& affine, Value (*spread)(Value, Value)) {
  const auto prepare = [&](Value parameter) { return spread(widen_parameter(parameter, x), x); };
  Value result = normalized;
  if (affine.weight && affine.bias) {
    result = mul_add(normalized, prepare(*affine.weight), prepare(*affine.bias));
  } else if (affine.weight) {
    result = normalized * prepare(*affine.weight);
  } else if (affine.bias) {
    result = normalized + prepare(*affine.bias);
  }
  return cast(result, x.dtype());
}

Value inverse_root_mean_square(Value x, const Axes& axes, double epsilon) {
  return rsqrt(mean(x * x, axes) + epsilon);
}

/// Two passes are exact about the mean, and cost little because a row stays in the cache.
Normalized standardize(Value x, const Axes& axes, double epsilon) {
  const Value center = mean(x, axes);
  const Value centered = x - unsqueeze(center, axes);
  const Value scale = inverse_root_mean_square(centered, axes, epsilon);
  return {centered * unsqueeze(scale, axes), center, scale};
}

void require_channels(Value x) {
  require(x.rank() > kNormChannelAxis, Status::InvalidShape, "it needs a batch and a channel axis");
}

}  // namespace

Value softmax(Value x, int64_t axis) {
  const Value weights = exp(below_maximum(widen(x), axis));
  const Value scale = 1 / reduce(Reduction::Sum, weights, {axis});
  return cast(weights * unsqueeze(scale, {axis}), x.dtype());
}

Value masked_softmax(Value x, int64_t axis) {
  const Value wide = widen(x);
  const Value is_hidden = unsqueeze(is_hidden_row(wide, axis), {axis});
  return cast(select(is_hidden, constant(wide, 0), softmax(wide, axis)), x.dtype());
}

Value masked_logsumexp(Value x, int64_t axis) {
  const Value wide = widen(x);
  const Value total = reduce(Reduction::Sum, exp(below_maximum(wide, axis)), {axis});
  return select(is_hidden_row(wide, axis), constant(wide, 0),
                reduce(Reduction::Max, wide, {axis}) + log(total));
}

Value log_softmax(Value x, int64_t axis) {
  const Value shifted = below_maximum(widen(x), axis);
  const Value log_total = log(reduce(Reduction::Sum, exp(shifted), {axis}));
  return cast(shifted - unsqueeze(log_total, {axis}), x.dtype());
}

Value precise_log_softmax(Value x, int64_t axis) {
  const Value shifted = below_maximum(widen(x), axis);
  const Value is_greatest = equals(shifted, 0);
  const Value ties = reduce(Reduction::Sum, cast(is_greatest, shifted.dtype()), {axis}) - 1;
  const Value others =
      reduce(Reduction::Sum, select(is_greatest, constant(shifted, 0), exp(shifted)), {axis});
  return cast(shifted - unsqueeze(log1p(ties + others), {axis}), x.dtype());
}

Normalized layer_norm(Value x, int64_t first_axis, const Affine& affine, double epsilon) {
  const Axes axes = axis_range(resolve_axis(first_axis, x.rank()), x.rank());
  const Normalized standard = standardize(widen(x), axes, epsilon);
  return {finish(standard.result, x, affine, over_rows), unsqueeze(standard.mean, axes),
          unsqueeze(standard.inverse_deviation, axes)};
}

Value rms_norm(Value x, int64_t first_axis, const Affine& affine, double epsilon) {
  const Axes axes = axis_range(resolve_axis(first_axis, x.rank()), x.rank());
  const Value wide = widen(x);
  const Value scale = inverse_root_mean_square(wide, axes, epsilon);
  return finish(wide * unsqueeze(scale, axes), x, affine, over_rows);
}

Normalized group_norm(Value x, const Expr& groups, const Affine& affine, double epsilon) {
  require_channels(x);
  const Expr channels = x.size(kNormChannelAxis);
  const std::string message = fmt::format("{} channels do not form {} groups", channels, groups);
  require_nonnegative(x.graph(), groups - 1, message);
  require_nonnegative(x.graph(), -floor_mod(channels, groups), message);
  Shape grouped = x.shape();
  grouped[kNormChannelAxis] = floor_div(channels, groups);
  grouped.insert(grouped.begin() + kNormChannelAxis, groups);
  const Axes axes = axis_range(kNormChannelAxis + 1, x.rank() + 1);
  Normalized normalized = standardize(widen(reshape(x, grouped)), axes, epsilon);
  normalized.result = finish(reshape(normalized.result, x.shape()), x, affine, over_channels);
  return normalized;
}

Value batch_norm(Value x, Value mean, Value variance, const Affine& affine, double epsilon) {
  require_channels(x);
  const Value wide = widen(x);
  Value scale = rsqrt(widen_parameter(variance, x) + epsilon);
  if (affine.weight) scale = scale * widen_parameter(*affine.weight, x);
  const Value bias = affine.bias ? widen_parameter(*affine.bias, x) : constant(wide, 0);
  const Value shift = bias - (widen_parameter(mean, x) * scale);
  return cast(mul_add(wide, over_channels(scale, x), over_channels(shift, x)), x.dtype());
}

}  // namespace frit::impl::ops
