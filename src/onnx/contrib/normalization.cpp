// Norms, with the sums and the embeddings before them.
#include "ops/normalization.hpp"

#include "onnx/contrib/operands.hpp"
#include "onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/creation.hpp"
#include "ops/indexing.hpp"
#include "ops/quantization.hpp"
#include "ops/reductions.hpp"

namespace frit::impl::onnx {
namespace {

constexpr double kBertEpsilon = 1e-12;
constexpr double kTorchEpsilon = 1e-5;

Normalized normalize_rows(Use& use, Value wide, Value weight, std::optional<Value> bias) {
  if (bias) bias = widen(*bias);
  return layer_norm(wide, -1, {widen(weight), bias}, use.real("epsilon", kBertEpsilon));
}

/// What an RMS norm multiplies by, with size 1 from `first_axis` on.
Value inverse_rms(Value wide, int64_t first_axis, double epsilon) {
  const Axes axes = axis_range(resolve_axis(first_axis, wide.rank()), wide.rank());
  return unsqueeze(rsqrt(mean(wide * wide, axes) + epsilon), axes);
}

Values import_simplified_layer_norm(Use& use) {
  const Value factor =
      inverse_rms(widen(use[0]), use.integer("axis", -1), use.real("epsilon", kTorchEpsilon));
  return {build_as_standard(use, "RMSNormalization", 2).front(),
          cast(factor, use.type("stash_type").value_or(DType::F32))};
}

Values import_skip_layer_norm(Use& use) {
  const DType type = use[0].dtype();
  const Value sum = plus(plus(widen(use[0]), use[1]), use.optional(4));
  const Normalized norm = normalize_rows(use, sum, use[2], use.optional(3));
  return {cast(norm.result, type), norm.mean, norm.inverse_deviation, cast(sum, type)};
}

Values import_skip_simplified_layer_norm(Use& use) {
  const DType type = use[0].dtype();
  const Value sum = plus(plus(widen(use[0]), use[1]), use.optional(3));
  const double epsilon = use.real("epsilon", kBertEpsilon);
  const Value factor = inverse_rms(sum, -1, epsilon);
  const Value no_mean = full(use.graph(), 0, factor.dtype(), factor.shape());
  return {cast(rms_norm(sum, -1, {widen(use[2])}, epsilon), type), no_mean, factor,
          cast(sum, type)};
}

// The operands of both embedding norms.
constexpr size_t kWordIds = 0;
constexpr size_t kSegmentIds = 1;
constexpr size_t kWordTable = 2;
constexpr size_t kPositionTable = 3;
constexpr size_t kSegmentTable = 4;
constexpr size_t kEmbeddingWeight = 5;
constexpr size_t kEmbeddingBias = 6;
constexpr size_t kTokenMask = 7;
constexpr size_t kPositionIds = 8;

/// `real` gives a table, the weight or the bias as floats.
Values embed_and_normalize(Use& use, std::optional<Value> positions,
                           Value (*real)(Use&, size_t position)) {
  Graph& graph = use.graph();
  const Value words = use.ranked(kWordIds, 2, 2);
  const auto rows = [&](size_t table, Value ids) {
    require(use[table].rank() == 2, Status::InvalidShape, "an embedding has the shape {}",
            use[table].shape());
    return slices_at(real(use, table), ids);
  };
  const Value embedded = rows(kWordTable, words);
  Value sum = plus(widen(embedded),
                   rows(kPositionTable, positions.value_or(arange(graph, 0, words.size(1), 1))));
  if (use.optional(kSegmentIds)) sum = plus(sum, rows(kSegmentTable, use[kSegmentIds]));
  const Value result =
      normalize_rows(use, sum, real(use, kEmbeddingWeight), real(use, kEmbeddingBias)).result;
  const Value mask = use.optional(kTokenMask).value_or(full(graph, 0, DType::I32, words.shape()));
  const Value lengths = reduce(Reduction::Sum, cast(equals(mask, 1), DType::I32), {1});
  return {cast(result, embedded.dtype()), lengths, cast(sum, embedded.dtype())};
}

Values import_embed_layer_norm(Use& use) {
  use.ignore({"mask_index_type"});
  return embed_and_normalize(use, use.optional(kPositionIds),
                             [](Use& node, size_t position) { return node[position]; });
}

Values import_q_embed_layer_norm(Use& use) {
  return embed_and_normalize(use, {}, [](Use& node, size_t position) {
    // The five scales come after the mask, and then the five zero points.
    const size_t scale = position - kWordTable + kTokenMask + 1;
    const size_t zero_point = scale + kTokenMask - kWordTable;
    return dequantize(node[position], {node[scale], node[zero_point]}, {});
  });
}

/// The norm and the activation of `wide`, which is like operand 0.
Value normalize_groups(Use& use, Value wide) {
  const int64_t activation = use.integer("activation");
  require(activation == 0 || activation == 1, Status::Unimplemented,
          "attribute 'activation' is {}, and only 0 and 1 are supported", activation);
  const Value result = on_channels_first(wide, use.flag("channels_last", true), [&](Value x) {
    return group_norm(x, positive_count(use, "groups"), {widen(use[1]), widen(use[2])},
                      use.real("epsilon", kTorchEpsilon))
        .result;
  });
  return cast(activation == 1 ? silu(result) : result, use[0].dtype());
}

Values import_image_group_norm(Use& use) {
  return {normalize_groups(use, widen(use[0]))};
}

Values import_skip_group_norm(Use& use) {
  require(use.flag("channels_last", true), Status::Unimplemented, "'channels_last' must be 1");
  const Value skip = use[3].rank() == 2 ? unsqueeze(use[3], {1, 2}) : use[3];
  const Value sum = plus(plus(widen(use.ranked(0, 4, 4)), skip), use.optional(4));
  return {normalize_groups(use, sum), cast(sum, use[0].dtype())};
}

}  // namespace

OpRows contrib_normalization_ops() {
  return {
      {"SimplifiedLayerNormalization", 2, import_simplified_layer_norm},
      {"com.microsoft.EmbedLayerNormalization", 9, import_embed_layer_norm},
      {"com.microsoft.GroupNorm", 3, import_image_group_norm},
      {"com.microsoft.QEmbedLayerNormalization", 18, import_q_embed_layer_norm},
      {"com.microsoft.SkipGroupNorm", 5, import_skip_group_norm, "Only channels last"},
      {"com.microsoft.SkipLayerNormalization", 5, import_skip_layer_norm},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 4, import_skip_simplified_layer_norm},
  };
}

}  // namespace frit::impl::onnx
