
#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/normalization.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

enum class LossReduction : uint8_t { Mean, Sum, None };

/// `scores` are [batch, classes, ...], and operands 1 and 2 the labels and the classes' weights.
Value negative_log_likelihood(Use& use, Value scores) {
  Value labels = cast(use[1], DType::I64);
  Value counts = full(use.graph(), Scalar::from_int(DType::Bool, 1), labels.shape());
  if (const auto* ignored = use.find<int64_t>("ignore_index")) {
    counts = map(Op::Ne, {labels, full(use.graph(), *ignored, DType::I64, {})});
    labels = select(counts, labels, constant(labels, 0));
  }
  const Value zero = constant(scores, 0);
  const Value weight = use.optional(2)
                           ? slices_at(widen(use.ranked(2, 1, 1)), labels, 0, Negative::FromEnd)
                           : constant(scores, 1);
  const Value chosen = squeeze(gather(scores, unsqueeze(labels, {1}), 1, Negative::FromEnd), {1});
  const Value losses = select(counts, -chosen * weight, zero);
  const auto total = [](Value x) { return reduce(Reduction::Sum, x, axis_range(0, x.rank())); };
  const auto reduction = use.choice<LossReduction>(
      "reduction",
      {{"mean", LossReduction::Mean}, {"sum", LossReduction::Sum}, {"none", LossReduction::None}});
  if (reduction == LossReduction::None) return losses;
  if (reduction == LossReduction::Sum) return total(losses);
  return total(losses) / total(select(counts, weight, zero));
}

Values import_negative_log_likelihood(Use& use) {
  return {cast(negative_log_likelihood(use, widen(use[0])), use[0].dtype())};
}

Values import_softmax_cross_entropy(Use& use) {
  const Value scores = precise_log_softmax(widen(use[0]), 1);
  return {cast(negative_log_likelihood(use, scores), use[0].dtype()), cast(scores, use[0].dtype())};
}

}  // namespace

OpRows loss_ops() {
  return {
      {"NegativeLogLikelihoodLoss", 3, import_negative_log_likelihood},
      {"SoftmaxCrossEntropyLoss", 3, import_softmax_cross_entropy},
  };
}

}  // namespace frit::impl::onnx
