// The rows of the reductions and the norms.
#include "ops/distances.hpp"
#include "ops/normalization.hpp"
#include "ops/reductions.hpp"
#include "ops/rows/rows.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

/// Applies `reduction` as "axes" and "keepdims" say. `rest` are its further arguments.
template <class... Rest>
Value reduced(const Call& call, Value (*reduction)(Value, const Axes&, Rest...), Rest... rest) {
  const Axes axes = call.has("axes") ? call.axes("axes") : axis_range(0, call[0].rank());
  const Value result = reduction(call[0], axes, rest...);
  return call.flag("keepdims") ? unsqueeze(result, axes) : result;
}

template <Reduction kReduction>
Value plain(Value x, const Axes& axes) {
  return reduce(kReduction, x, axes);
}

double epsilon(const Call& call) {
  return call.real("epsilon", 1e-5);
}

Affine affine(const Call& call, size_t first) {
  return {call.optional_operand(first), call.optional_operand(first + 1)};
}

Results with_statistics(const Call& call, const Normalized& normalized) {
  if (!call.flag("statistics")) return {normalized.result};
  return {normalized.result, normalized.mean, normalized.inverse_deviation};
}

Value build_softmax(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  return call.flag("masked") ? masked_softmax(call[0], axis) : softmax(call[0], axis);
}

}  // namespace

// clang-format off
Rows reduction_rows() {
  return {
    ROW("sum",         1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Sum>)),
    ROW("prod",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Product>)),
    ROW("amin",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Min>)),
    ROW("amax",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Max>)),
    ROW("argmin",      1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::ArgMin>)),
    ROW("argmax",      1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::ArgMax>)),
    ROW("any",         1, 1, ("axes", "keepdims"), reduced(c, any)),
    ROW("all",         1, 1, ("axes", "keepdims"), reduced(c, all)),
    ROW("mean",        1, 1, ("axes", "keepdims"), reduced(c, mean)),
    ROW("logsumexp",   1, 1, ("axes", "keepdims"), reduced(c, logsumexp)),
    ROW("var",         1, 1, ("axes", "keepdims", "correction"),
        reduced(c, variance, c.real("correction", 0))),
    ROW("std",         1, 1, ("axes", "keepdims", "correction"),
        reduced(c, standard_deviation, c.real("correction", 0))),
    ROW("vector_norm", 1, 1, ("axes", "keepdims", "order"),
        reduced(c, vector_norm, c.real("order", 2))),
    ROW("softmax",     1, 1, ("axis", "masked"), build_softmax(c)),
    ROW("log_softmax", 1, 1, ("axis"), log_softmax(c[0], c.integer("axis", -1))),
    ROW("layer_norm",  1, 3, ("axis", "epsilon", "statistics"),
        with_statistics(c, layer_norm(c[0], c.integer("axis", -1), affine(c, 1), epsilon(c)))),
    ROW("rms_norm",    1, 3, ("axis", "epsilon"),
        rms_norm(c[0], c.integer("axis", -1), affine(c, 1), epsilon(c))),
    ROW("group_norm",  1, 3, ("groups", "epsilon", "statistics"),
        with_statistics(c, group_norm(c[0], c.size("groups"), affine(c, 1), epsilon(c)))),
    ROW("batch_norm",  3, 5, ("epsilon"), batch_norm(c[0], c[1], c[2], affine(c, 3), epsilon(c))),
    ROW("cdist",       2, 2, ("order"), cross_distances(c[0], c[1], c.real("order", 2))),
    ROW("pdist",       1, 1, ("order"), pair_distances(c[0], c.real("order", 2))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
