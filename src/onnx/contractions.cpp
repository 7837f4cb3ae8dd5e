#include "ops/contraction.hpp"

#include "onnx/integers.hpp"
#include "onnx/layouts.hpp"
#include "onnx/table.hpp"
#include "ops/einsum.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

Values import_mat_mul(Use& use) {
  return {matmul(use[0], use[1])};
}

Values import_gemm(Use& use) {
  use.ignore({"broadcast"});
  const Value a = transposed_if(use, "transA", use[0]);
  const Value b = transposed_if(use, "transB", use.ranked(1, 2, 2));
  const double alpha = use.real("alpha", 1);
  const double beta = use.real("beta", 1);
  const std::optional<Value> addend = beta == 0 ? std::nullopt : use.optional(2);
  if (alpha == 1 && (beta == 1 || !addend)) return {matmul(a, b, addend)};
  const DType type = is_integer(a.dtype()) ? DType::F64 : compute_type(a.dtype());
  Value result = matmul(a, b, {}, type) * alpha;
  if (addend) result = result + broadcast(cast(*addend, type) * beta, result.shape());
  return {cast(result, a.dtype())};
}

/// A scale or a zero point of the left operand, in which a vector has an entry for each row.
std::optional<Value> by_row(std::optional<Value> parameter) {
  if (!parameter || parameter->rank() != 1) return parameter;
  return parameter->size(0) == 1 ? squeeze(*parameter, {0}) : unsqueeze(*parameter, {1});
}

Values import_mat_mul_integer(Use& use) {
  return {matmul(less_zero_point(use[0], by_row(use.optional(2))),
                 less_zero_point(use[1], use.optional(3)), {}, DType::I32)};
}

Values import_q_linear_mat_mul(Use& use) {
  const Value sums = matmul(less_zero_point(use[0], by_row(use[2])),
                            less_zero_point(use[3], use[5]), {}, DType::I32);
  return {requantized(sums, by_row(use[1]).value(), use[4], use[6], use[7])};
}

Values import_grouped_mat_mul(Use& use) {
  const Value groups = use.ranked(2, 2, 2);
  const Value weights = slices_at(transposed_if(use, "transB", use.ranked(1, 3, 3)), groups);
  std::optional<Value> bias;
  if (use.optional(3)) bias = unsqueeze(slices_at(use.ranked(3, 2, 2), groups), {2});
  return {squeeze(matmul(unsqueeze(use.ranked(0, 2, 2), {1, 2}), weights, bias), {2})};
}

Values import_einsum(Use& use) {
  return {einsum(use.get<std::string>("equation"), use.operands())};
}

}  // namespace

OpRows contraction_ops() {
  return {
      {"Einsum", OpRow::kAnyNumber, import_einsum},
      {"Gemm", 3, import_gemm},
      {"GroupedMatMul", 4, import_grouped_mat_mul},
      {"MatMul", 2, import_mat_mul},
      {"MatMulInteger", 4, import_mat_mul_integer},
      {"QLinearMatMul", 8, import_q_linear_mat_mul, "Only integers"},
  };
}

}  // namespace frit::impl::onnx
