#include "ops/elementwise.hpp"

#include "onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

template <Op Operation>
Values import_map(Use& use) {
  return {map(Operation, use.operands())};
}

template <Op Operation>
Values import_swapped(Use& use) {
  return {map(Operation, {use[1], use[0]})};
}

template <Value (*Function)(Value)>
Values import_unary(Use& use) {
  return {Function(use[0])};
}

template <Op Operation>
Values import_fold(Use& use) {
  Value total = use[0];
  for (const Value operand : use.operands(1)) total = map(Operation, {total, operand});
  return {total};
}

Values import_mean(Use& use) {
  return {import_fold<Op::Add>(use).front() / static_cast<double>(use.operands().size())};
}

/// The type to raise `base` in, so that neither operand is rounded or wrapped first. A large odd
/// exponent would be even in f32.
DType power_type(Value base, Value exponent) {
  const DType own = compute_type(base.dtype());
  const std::optional<Scalar> known = exponent.uniform_value();
  if (is_integer(own) && is_float(exponent.dtype())) return DType::F64;
  const bool fits = known ? known->cast(own).cast(known->type()) == *known
                          : exponent.dtype() == own || bit_width(exponent.dtype()) < bit_width(own);
  if (fits) return own;
  return is_float(own) ? DType::F64 : DType::I64;
}

Values import_pow(Use& use) {
  const DType common = power_type(use[0], use[1]);
  return {cast(pow(cast(use[0], common), cast(use[1], common)), use[0].dtype())};
}

Values import_mod(Use& use) {
  if (use.flag("fmod")) return import_map<Op::Rem>(use);
  const Value result = mod(use[0], use[1]);
  return {is_float(result.dtype()) ? map(Op::CopySign, {result, use[1]}) : result};
}

Values import_bit_shift(Use& use) {
  return {
      map(use.choice<Op>("direction", {{"LEFT", Op::Shl}, {"RIGHT", Op::Shr}}), use.operands())};
}

Values import_sign(Use& use) {
  return {is_float(use[0].dtype()) ? select(isnan(use[0]), use[0], sign(use[0])) : sign(use[0])};
}

Values import_is_inf(Use& use) {
  const Value x = cast(use[0], compute_type(use[0].dtype()));
  Value found = isinf(x);
  if (!use.flag("detect_negative", true)) found = found & (0 < x);
  if (!use.flag("detect_positive", true)) found = found & (x < 0);
  return {found};
}

Values import_clip(Use& use) {
  Value x = use[0];
  const auto limit = [&](Op op, size_t position, std::string_view name) {
    if (const auto* bound = use.find<double>(name)) x = map(op, {x, constant(x, *bound)});
    if (const std::optional<Value> bound = use.optional(position)) x = map(op, {x, *bound});
  };
  limit(Op::Max, 1, "min");
  limit(Op::Min, 2, "max");
  return {x};
}

/// An activation of a float, which computes in f32 or wider and rounds once.
template <Value (*Formula)(Use&, Value)>
Values import_activation(Use& use) {
  return {cast(Formula(use, widen(use[0])), use[0].dtype())};
}

/// The same times a second operand.
template <Value (*Formula)(Use&, Value)>
Values import_gated(Use& use) {
  return {cast(Formula(use, widen(use[0])) * widen(use[1]), use[0].dtype())};
}

Value celu_formula(Use& use, Value x) {
  const double alpha = use.real("alpha", 1);
  return elu(x, alpha, 1, 1 / alpha);
}

Value elu_formula(Use& use, Value x) {
  return elu(x, use.real("alpha", 1), 1, 1);
}

Value selu_formula(Use& use, Value x) {
  return elu(x, use.real("alpha", 1.67326319217681884765625),
             use.real("gamma", 1.05070102214813232421875), 1);
}

Value gelu_formula(Use& use, Value x) {
  return use.choice<Value (*)(Value)>("approximate", {{"none", gelu}, {"tanh", gelu_tanh}})(x);
}

Value hard_sigmoid_formula(Use& use, Value x) {
  const Value line = (x * use.real("alpha", 0.2)) + use.real("beta", 0.5);
  return clamp(line, constant(x, 0), constant(x, 1));
}

Value leaky_relu_formula(Use& use, Value x) {
  return leaky_relu(x, use.real("alpha", 0.01));
}

Value softplus_formula(Use& /*use*/, Value x) {
  constexpr double kLinearFrom = 40;  // Beyond this, f64 cannot tell the result from `x`.
  return softplus(x, 1, kLinearFrom);
}

Value softsign_formula(Use& /*use*/, Value x) {
  return x / (1 + abs(x));
}

Value swish_formula(Use& use, Value x) {
  const double alpha = use.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

Value thresholded_relu_formula(Use& use, Value x) {
  return select(use.real("alpha", 1) < x, x, constant(x, 0));
}

Value shrink_formula(Use& use, Value x) {
  const double bias = use.real("bias", 0);
  const double threshold = use.real("lambd", 0.5);
  return select(x < -threshold, x + bias, select(threshold < x, x - bias, constant(x, 0)));
}

Values import_prelu(Use& use) {
  const Value x = use[0];
  const bool is_by_channel = use.opset() < 7 && use[1].rank() == 1 && x.rank() > 1;
  const Value slope = is_by_channel ? broadcast_from(use[1], x.shape(), 1) : use[1];
  return {select(x < 0, x * slope, x)};
}

OpRows arithmetic_rows() {
  constexpr size_t kAny = OpRow::kAnyNumber;
  return {
      {"Abs", 1, import_map<Op::Abs>},
      {"Add", 2, import_map<Op::Add>},
      {"And", 2, import_map<Op::And>},
      {"BitShift", 2, import_bit_shift},
      {"BitwiseAnd", 2, import_map<Op::And>},
      {"BitwiseNot", 1, import_map<Op::Not>},
      {"BitwiseOr", 2, import_map<Op::Or>},
      {"BitwiseXor", 2, import_map<Op::Xor>},
      {"Ceil", 1, import_map<Op::Ceil>},
      {"Clip", 3, import_clip},
      {"Div", 2, import_map<Op::Div>},
      {"Equal", 2, import_map<Op::Eq>},
      {"Floor", 1, import_map<Op::Floor>},
      {"Greater", 2, import_swapped<Op::Lt>},
      {"GreaterOrEqual", 2, import_swapped<Op::Le>},
      {"IsInf", 1, import_is_inf},
      {"IsNaN", 1, import_unary<isnan>},
      {"Less", 2, import_map<Op::Lt>},
      {"LessOrEqual", 2, import_map<Op::Le>},
      {"Max", kAny, import_fold<Op::Max>},
      {"Mean", kAny, import_mean},
      {"Min", kAny, import_fold<Op::Min>},
      {"Mod", 2, import_mod},
      {"Mul", 2, import_map<Op::Mul>},
      {"Neg", 1, import_map<Op::Neg>},
      {"Not", 1, import_map<Op::Not>},
      {"Or", 2, import_map<Op::Or>},
      {"Pow", 2, import_pow},
      {"Reciprocal", 1, import_unary<reciprocal>},
      {"Round", 1, import_map<Op::Round>},
      {"Sign", 1, import_sign},
      {"Sub", 2, import_map<Op::Sub>},
      {"Sum", kAny, import_fold<Op::Add>},
      {"Where", 3, import_map<Op::Select>},
      {"Xor", 2, import_map<Op::Xor>},
  };
}

OpRows function_rows() {
  return {
      {"Acos", 1, import_map<Op::Acos>},
      {"Acosh", 1, import_map<Op::Acosh>},
      {"Asin", 1, import_map<Op::Asin>},
      {"Asinh", 1, import_map<Op::Asinh>},
      {"Atan", 1, import_map<Op::Atan>},
      {"Atanh", 1, import_map<Op::Atanh>},
      {"Celu", 1, import_activation<celu_formula>},
      {"Cos", 1, import_map<Op::Cos>},
      {"Cosh", 1, import_map<Op::Cosh>},
      {"Elu", 1, import_activation<elu_formula>},
      {"Erf", 1, import_map<Op::Erf>},
      {"Exp", 1, import_map<Op::Exp>},
      {"Expm1", 1, import_map<Op::Expm1>},
      {"GeGLU", 2, import_gated<gelu_formula>},
      {"Gelu", 1, import_activation<gelu_formula>},
      {"HardSigmoid", 1, import_activation<hard_sigmoid_formula>},
      {"HardSwish", 1, import_unary<hardswish>},
      {"LeakyRelu", 1, import_activation<leaky_relu_formula>},
      {"Log", 1, import_map<Op::Log>},
      {"Log1p", 1, import_map<Op::Log1p>},
      {"Mish", 1, import_unary<mish>},
      {"PRelu", 2, import_prelu},
      {"Relu", 1, import_unary<relu>},
      {"Selu", 1, import_activation<selu_formula>},
      {"Shrink", 1, import_activation<shrink_formula>, "Only floats"},
      {"Sigmoid", 1, import_unary<sigmoid>},
      {"Sin", 1, import_map<Op::Sin>},
      {"Sinh", 1, import_map<Op::Sinh>},
      {"Softplus", 1, import_activation<softplus_formula>},
      {"Softsign", 1, import_activation<softsign_formula>},
      {"Sqrt", 1, import_map<Op::Sqrt>},
      {"SwiGLU", 2, import_gated<swish_formula>},
      {"Swish", 1, import_activation<swish_formula>},
      {"Tan", 1, import_map<Op::Tan>},
      {"Tanh", 1, import_map<Op::Tanh>},
      {"ThresholdedRelu", 1, import_activation<thresholded_relu_formula>},
  };
}

}  // namespace

OpRows elementwise_ops() {
  OpRows rows = arithmetic_rows();
  for (const OpRow& row : function_rows()) rows.push_back(row);
  return rows;
}

}  // namespace frit::impl::onnx
