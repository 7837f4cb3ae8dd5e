// The rows of the ops that select and count by data.
#include "ops/selection.hpp"
#include "ops/bags.hpp"
#include "ops/counting.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/rows/rows.hpp"
#include "ops/suppression.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

Results build_unique(const Call& call) {
  const auto [values, first_positions, inverse, counts] =
      unique(call.has("axis") ? call[0] : flattened(call[0]), call.integer("axis", 0),
             !call.has("sorted") || call.flag("sorted"));
  return {values, first_positions, inverse, counts};
}

Value build_suppression(const Call& call) {
  Suppression options{.iou_threshold = constant(widen(call[0]), call.real("iou_threshold")),
                      .is_centered = call.flag("centered")};
  if (call.has("limit")) options.limit = full(call.graph(), call.size("limit"), DType::I64, {});
  if (call.has("score_threshold")) {
    options.score_threshold = constant(widen(call[1]), call.real("score_threshold"));
  }
  return non_max_suppression(call[0], call[1], options);
}

Results build_embedding_bag(const Call& call) {
  const auto mode = call.choice<BagMode>(
      "mode", {{"sum", BagMode::Sum}, {"mean", BagMode::Mean}, {"max", BagMode::Max}});
  const auto [rows, owners, sizes, winners] = embedding_bag(
      call[0], call[1], call[2],
      {mode, call.optional_operand(3), call.optional_size("padding"), call.flag("has_end")});
  return call.flag("details") ? Results{rows, owners, sizes, winners} : Results{rows};
}

}  // namespace

// clang-format off
Rows selection_rows() {
  return {
    ROW("nonzero",       1, 1, ("count", "fill"), nonzero(c[0], c.optional_size("count"), c.integer("fill", 0))),
    ROW("compress",      2, 2, ("axis", "count"), compress(c[0], c[1], c.integer("axis"), c.optional_size("count"))),
    ROW("masked_select", 2, 2, ("count"), masked_select(c[0], c[1], c.optional_size("count"))),
    ROW("masked_scatter", 3, 3, (), masked_scatter(c[0], c[1], c[2])),
    ROW("unique",        1, 1, ("axis", "sorted"), build_unique(c)),
    ROW("non_max_suppression", 2, 2, ("iou_threshold", "score_threshold", "limit", "centered"),
        build_suppression(c)),
    ROW("bincount",      1, 2, ("length"), bincount(c[0], c.optional_operand(1), c.size("length"))),
    ROW("histogram",     1, 1, ("bins", "low", "high"),
        histogram(c[0], c.size("bins"), c.real("low"), c.real("high"))),
    ROW("embedding_bag", 3, 4, ("mode", "padding", "has_end", "details"), build_embedding_bag(c)),
    ROW("repeated_positions", 1, 1, ("length"), repeated_positions(c[0], c.size("length"))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
