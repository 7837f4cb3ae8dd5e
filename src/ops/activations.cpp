#include "ops/activations.hpp"

#include <numbers>

#include "ops/elementwise.hpp"

namespace frit::impl::ops {
namespace {

/// Six times the hard sigmoid.
Value ramp(Value x) {
  return clamp(x + 3, constant(x, 0), constant(x, 6));
}

}  // namespace

Value relu(Value x) {
  require_accepted(Operands::Numeric, x.dtype());
  return map(Op::Max, {x, constant(x, 0)});
}

Value leaky_relu(Value x, double slope) {
  const Value wide = widen(x);
  return cast(select(0 < wide, wide, wide * slope), x.dtype());
}

Value elu(Value x, double alpha, double scale, double input_scale) {
  const Value wide = widen(x);
  const Value below = map(Op::Expm1, {wide * input_scale}) * (alpha * scale);
  return cast(select(0 < wide, wide * scale, below), x.dtype());
}

Value sigmoid(Value x) {
  return cast(1 / (1 + exp(-widen(x))), x.dtype());
}

Value log_sigmoid(Value x) {
  const Value wide = widen(x);
  return cast(map(Op::Min, {wide, constant(wide, 0)}) - log1p(exp(-abs(wide))), x.dtype());
}

Value silu(Value x) {
  const Value wide = widen(x);
  return cast(wide / (1 + exp(-wide)), x.dtype());
}

Value gelu(Value x) {
  const Value wide = widen(x);
  const Value half = wide * 0.5;
  return cast(mul_add(half, map(Op::Erf, {wide * (1 / std::numbers::sqrt2)}), half), x.dtype());
}

Value gelu_tanh(Value x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel for negative u.
  constexpr double kLinear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715 * kLinear;
  const Value wide = widen(x);
  const Value exponent =
      wide * mul_add(wide * wide, constant(wide, kCubic), constant(wide, kLinear));
  return cast(wide / (1 + exp(exponent)), x.dtype());
}

Value softplus(Value x, double beta, double threshold) {
  const Value wide = widen(x);
  const Value scaled = beta == 1 ? wide : wide * beta;
  const Value smooth = log1p(exp(scaled));
  return cast(select(threshold < scaled, wide, beta == 1 ? smooth : smooth / beta), x.dtype());
}

Value mish(Value x) {
  const Value wide = widen(x);
  return cast(wide * map(Op::Tanh, {log1p(exp(wide))}), x.dtype());
}

Value hardsigmoid(Value x) {
  return cast(ramp(widen(x)) / 6, x.dtype());
}

Value hardswish(Value x) {
  const Value wide = widen(x);
  return cast(wide * ramp(wide) / 6, x.dtype());
}

}  // namespace frit::impl::ops
