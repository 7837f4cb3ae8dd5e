#include "ops/selection.hpp"

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/suppression.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

/// The first operand, which is flattened unless the node has an `axis`.
Value flat_without_axis(Use& use) {
  return use.find<int64_t>("axis") == nullptr ? flattened(use[0]) : use[0];
}

Values import_non_zero(Use& use) {
  return {permute(nonzero(use[0]), {1, 0})};
}

Values import_compress(Use& use) {
  return {compress(flat_without_axis(use), use[1], use.integer("axis", 0))};
}

Values import_unique(Use& use) {
  const auto [values, first_positions, inverse, counts] =
      unique(flat_without_axis(use), use.integer("axis", 0), use.flag("sorted", true));
  return {values, first_positions, inverse, counts};
}

Values import_non_max_suppression(Use& use) {
  const Suppression options{.iou_threshold = use.optional(3).value_or(constant(use[0], 0)),
                            .limit = use.optional(2).value_or(full(use.graph(), 0, DType::I64, {})),
                            .score_threshold = use.optional(4),
                            .is_centered = use.flag("center_point_box")};
  return {non_max_suppression(use[0], use[1], options)};
}

}  // namespace

OpRows selection_ops() {
  return {
      {"Compress", 2, import_compress},
      {"NonMaxSuppression", 5, import_non_max_suppression},
      {"NonZero", 1, import_non_zero},
      {"Unique", 1, import_unique},
  };
}

}  // namespace frit::impl::onnx
