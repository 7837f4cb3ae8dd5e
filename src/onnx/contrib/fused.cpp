// Products, convolutions and activations that onnxruntime has joined with their neighbours.
#include <algorithm>

#include "onnx/contrib/operands.hpp"
#include "onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/contraction.hpp"
#include "ops/normalization.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

template <Value (*Function)(Value)>
Values import_biased(Use& use) {
  return {cast(Function(plus(widen(use[0]), use.optional(1))), use[0].dtype())};
}

Values import_quick_gelu(Use& use) {
  return use.build_as("Swish", {use[0]}, {{{"alpha", use.real("alpha", 1.702)}}});
}

Values import_bias_split_gelu(Use& use) {
  const Value x = plus(widen(use.ranked(0, 1)), use[1]);
  const Values halves = split(x, -1, Shape(2, floor_div(x.size(x.rank() - 1), 2)));
  return {cast(halves[0] * gelu(halves[1]), use[0].dtype())};
}

Values import_bias_add(Use& use) {
  return {cast(plus(plus(widen(use[0]), use[1]), use[2]), use[0].dtype())};
}

/// The rows of the bias repeat one by one if the broadcast is inner, and else all together.
Values import_bias_softmax(Use& use) {
  const Value x = widen(use[0]);
  const Shape shape = x.shape();
  const int axis = resolve_axis(use.integer("axis", 1), x.rank());
  const Expr length = element_count(std::span(shape).subspan(axis));
  const Value bias = reshape(use[1], {-1, length});
  const bool is_inner = use.integer("is_inner_broadcast") != 0;
  const Value rows =
      reshape(x, is_inner ? Shape{bias.size(0), -1, length} : Shape{-1, bias.size(0), length});
  const Value weights = softmax(plus(rows, unsqueeze(bias, {is_inner ? 1 : 0})), -1);
  return {cast(reshape(weights, shape), use[0].dtype())};
}

Values import_fused_mat_mul(Use& use) {
  const auto factor = [&](Value x, std::string_view swaps_batch, std::string_view swaps_last) {
    return transposed_if(use, swaps_last, use.flag(swaps_batch) ? move_axis(x, 0, -2) : x);
  };
  const Value a = factor(use[0], "transBatchA", "transA");
  const Value b = factor(use[1], "transBatchB", "transB");
  const double alpha = use.real("alpha", 1);
  if (alpha == 1) return {matmul(a, b)};
  return {cast(widen(matmul(a, b, {}, compute_type(a.dtype()))) * alpha, a.dtype())};
}

Values import_gemm_fast_gelu(Use& use) {
  const DType type = use[0].dtype();
  return {cast(gelu_tanh(matmul(use[0], use[1], use.optional(2), compute_type(type))), type)};
}

/// A standard op that the attribute "activation" can name, with its attributes in order.
struct Activation {
  std::string_view op;
  std::vector<std::string> parameters;
};

/// Null if the node has none.
const Activation* activation_of(Use& use) {
  static const std::vector<Activation> all{
      {"Clip", {"min", "max"}},
      {"Elu", {"alpha"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"HardSwish", {}},
      {"LeakyRelu", {"alpha"}},
      {"Relu", {}},
      {"Selu", {"alpha", "gamma"}},
      {"Sigmoid", {}},
      {"Softplus", {}},
      {"Softsign", {}},
      {"Tanh", {}},
      {"ThresholdedRelu", {"alpha"}},
  };
  const auto name = use.get<std::string>("activation", "");
  if (name.empty()) return nullptr;
  const auto found = std::ranges::find(all, name, &Activation::op);
  require(found != all.end(), Status::Unimplemented, "the activation '{}' is not supported", name);
  return &*found;
}

Values import_fused_gemm(Use& use) {
  const Value sums = build_as_standard(use, "Gemm", 3).front();
  const Activation* activation = activation_of(use);
  if (activation == nullptr) return {sums};
  AttributeProtos attributes;
  for (const std::string& name : activation->parameters) {
    if (const auto* value = use.find<double>("activation_" + name)) attributes[name] = *value;
  }
  return use.build_as(activation->op, {sums}, attributes);
}

Values import_fused_conv(Use& use) {
  Value sums = build_as_standard(use, "Conv", 3).front();
  if (use.optional(3)) sums = sums + use[3];
  const Activation* activation = activation_of(use);
  if (activation == nullptr) return {sums};
  const auto values = use.get<std::vector<double>>("activation_params", std::vector<double>());
  require(values.size() == activation->parameters.size(), Status::InvalidGraphOp,
          "'activation_params' has {} entries, but {} takes {}", values.size(), activation->op,
          activation->parameters.size());
  AttributeProtos attributes;
  for (size_t k = 0; k < values.size(); ++k) attributes[activation->parameters[k]] = values[k];
  return use.build_as(activation->op, {sums}, attributes);
}

/// The channels of its filters come last too.
Values import_nhwc_conv(Use& use) {
  return {on_channels_first(use[0], true, [&](Value x) {
    return use.build_as("Conv", {x, move_axis(use[1], -1, 1), use.optional(2)}).front();
  })};
}

}  // namespace

OpRows contrib_fused_ops() {
  return {
      {"com.microsoft.BiasAdd", 3, import_bias_add},
      {"com.microsoft.BiasGelu", 2, import_biased<gelu>},
      {"com.microsoft.BiasSoftmax", 2, import_bias_softmax},
      {"com.microsoft.BiasSplitGelu", 2, import_bias_split_gelu},
      {"com.microsoft.FastGelu", 2, import_biased<gelu_tanh>},
      {"com.microsoft.FusedConv", 4, import_fused_conv},
      {"com.microsoft.FusedGemm", 3, import_fused_gemm},
      {"com.microsoft.FusedMatMul", 2, import_fused_mat_mul},
      {"com.microsoft.Gelu", 1, import_biased<gelu>},
      {"com.microsoft.GemmFastGelu", 3, import_gemm_fast_gelu},
      {"com.microsoft.NhwcConv", 3, import_nhwc_conv},
      {"com.microsoft.QuickGelu", 1, import_quick_gelu},
      {"com.microsoft.TransposeMatMul", 2, import_fused_mat_mul},
  };
}

}  // namespace frit::impl::onnx
