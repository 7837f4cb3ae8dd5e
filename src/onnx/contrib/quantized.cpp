// Ops on quantized bytes. Most are a standard op between a dequantize and a quantize.
#include "onnx/contrib/quantized.hpp"

#include "onnx/contrib/operands.hpp"
#include "onnx/integers.hpp"
#include "onnx/table.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

/// Each tensor is followed by its scale and its zero point.
constexpr size_t kOperandsPerTensor = 3;

Value real_at(Use& use, size_t first) {
  return use
      .build_as("DequantizeLinear", {use[first], use[first + 1], use.optional(first + 2)},
                AttributeProtos())
      .front();
}

/// `real` with the scale and the zero point from `scale` on, in the type of `like`.
Values quantized_by(Use& use, size_t scale, Value real, Value like) {
  const Value zero_point = use.optional(scale + 1).value_or(constant(like, 0));
  return use.build_as("QuantizeLinear", {real, use[scale], zero_point}, AttributeProtos());
}

template <Op Operation>
Values import_q_linear_binary(Use& use) {
  const Value result = map(Operation, {real_at(use, 0), real_at(use, kOperandsPerTensor)});
  return quantized_by(use, 2 * kOperandsPerTensor, result, use[0]);
}

Values q_linear_unary(Use& use, std::string_view op, bool are_channels_last = false) {
  const Value result = on_channels_first(real_at(use, 0), are_channels_last,
                                         [&](Value x) { return use.build_as(op, {x}).front(); });
  return quantized_by(use, kOperandsPerTensor, result, use[0]);
}

Values import_q_linear_leaky_relu(Use& use) {
  return q_linear_unary(use, "LeakyRelu");
}

Values import_q_linear_sigmoid(Use& use) {
  return q_linear_unary(use, "Sigmoid");
}

Values import_q_linear_reduce_mean(Use& use) {
  return q_linear_unary(use, "ReduceMean");
}

Values import_q_linear_average_pool(Use& use) {
  return q_linear_unary(use, "AveragePool", use.flag("channels_last"));
}

Values import_q_linear_global_average_pool(Use& use) {
  return q_linear_unary(use, "GlobalAveragePool", use.flag("channels_last"));
}

Values import_q_linear_softmax(Use& use) {
  const Values weights = use.build_as("Softmax", {real_at(use, 0)},
                                      {{{"axis", use.integer("axis", -1)}}}, use.integer("opset"));
  return quantized_by(use, kOperandsPerTensor, weights.front(), use[0]);
}

Values import_q_linear_where(Use& use) {
  const Value chosen = select(use[0], real_at(use, 1), real_at(use, 1 + kOperandsPerTensor));
  return quantized_by(use, 1 + (2 * kOperandsPerTensor), chosen, use[1]);
}

/// The result's scale and zero point come first.
Values import_q_linear_concat(Use& use) {
  Values pieces{real_at(use, 2)};
  const size_t count = use.operands().size();
  for (size_t first = 2 + kOperandsPerTensor; first < count; first += kOperandsPerTensor) {
    pieces.push_back(real_at(use, first));
  }
  return quantized_by(use, 0, concat(pieces, use.integer("axis")), use[2]);
}

Values import_channels_last_q_linear_conv(Use& use) {
  return {on_channels_first(use[0], use.flag("channels_last"), [&](Value x) {
    return use
        .build_as("QLinearConv",
                  {x, use[1], use[2], use[3], use[4], use[5], use[6], use[7], use.optional(8)})
        .front();
  })};
}

Values import_nhwc_max_pool(Use& use) {
  return {on_channels_first(use[0], true,
                            [&](Value x) { return use.build_as("MaxPool", {x}).front(); })};
}

Value integer_sums(Use& use, const QuantizedOperand& a, const QuantizedOperand& b) {
  return use
      .build_as("MatMulInteger", {a.bytes, b.bytes, a.zero_point, b.zero_point}, AttributeProtos())
      .front();
}

Value scaled_sums(Value sums, Value factor) {
  return cast(sums, factor.dtype()) * broadcast(factor, sums.shape());
}

Values import_q_gemm(Use& use) {
  const QuantizedOperand a{transposed_if(use, "transA", use.ranked(0, 2, 2)), use[1], use[2]};
  const QuantizedOperand b{transposed_if(use, "transB", use.ranked(3, 2, 2)), use[4],
                           use.optional(5)};
  Value sums = integer_sums(use, a, b);
  if (use.optional(6)) sums = sums + broadcast(use[6], sums.shape());
  const Value scale = widen(a.scale) * use.real("alpha", 1);
  if (!use.optional(7)) return {scaled_sums(sums, scale * b.scale)};
  return {requantized(sums, scale, b.scale, use[7], use[8])};
}

Values import_mat_mul_integer_to_float(Use& use) {
  const Value product =
      real_product(use, {use[0], use[2], use.optional(4)}, {use[1], use[3], use.optional(5)});
  return {cast(plus(product, use.optional(6)), use[2].dtype())};
}

Values import_dynamic_quantize_mat_mul(Use& use) {
  const Values a = use.build_as("DynamicQuantizeLinear", {use[0]});
  const Value product = real_product(use, {a[0], a[1], a[2]}, {use[1], use[2], use.optional(3)});
  return {plus(product, use.optional(4))};
}

Values import_contrib_quantize_linear(Use& use) {
  return build_as_standard(use, "QuantizeLinear", kOperandsPerTensor);
}

Values import_contrib_dequantize_linear(Use& use) {
  return build_as_standard(use, "DequantizeLinear", kOperandsPerTensor);
}

}  // namespace

Value real_product(Use& use, const QuantizedOperand& a, const QuantizedOperand& b) {
  return scaled_sums(integer_sums(use, a, b), widen(a.scale) * widen(b.scale));
}

OpRows contrib_quantized_ops() {
  return {
      {"com.microsoft.DequantizeLinear", 3, import_contrib_dequantize_linear},
      {"com.microsoft.DynamicQuantizeMatMul", 5, import_dynamic_quantize_mat_mul},
      {"com.microsoft.MatMulIntegerToFloat", 7, import_mat_mul_integer_to_float},
      {"com.microsoft.NhwcMaxPool", 1, import_nhwc_max_pool},
      {"com.microsoft.QGemm", 9, import_q_gemm},
      {"com.microsoft.QLinearAdd", 8, import_q_linear_binary<Op::Add>},
      {"com.microsoft.QLinearAveragePool", 5, import_q_linear_average_pool},
      {"com.microsoft.QLinearConcat", OpRow::kAnyNumber, import_q_linear_concat},
      {"com.microsoft.QLinearConv", 9, import_channels_last_q_linear_conv},
      {"com.microsoft.QLinearGlobalAveragePool", 5, import_q_linear_global_average_pool},
      {"com.microsoft.QLinearLeakyRelu", 5, import_q_linear_leaky_relu},
      {"com.microsoft.QLinearMul", 8, import_q_linear_binary<Op::Mul>},
      {"com.microsoft.QLinearReduceMean", 5, import_q_linear_reduce_mean},
      {"com.microsoft.QLinearSigmoid", 5, import_q_linear_sigmoid},
      {"com.microsoft.QLinearSoftmax", 5, import_q_linear_softmax},
      {"com.microsoft.QLinearWhere", 9, import_q_linear_where},
      {"com.microsoft.QuantizeLinear", 3, import_contrib_quantize_linear},
  };
}

}  // namespace frit::impl::onnx
