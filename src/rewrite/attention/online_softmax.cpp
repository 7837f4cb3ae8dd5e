#include "rewrite/attention/online_softmax.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/constants.hpp"
#include "graph/product_sizes.hpp"
#include "graph/rebuild.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "rewrite/attention/match.hpp"
#include "rewrite/attention/rows.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace attention {
namespace {

using ops::Value;

/// Writes one match in the new graph.
class Writer {
 public:
  Writer(const Graph& source, const Match& match, Graph& result, std::span<const NodeId> new_ids)
      : source_(source),
        match_(match),
        result_(result),
        new_ids_(new_ids),
        contraction_(source[match.contraction]),
        weights_(source[contraction_.operands[match.side]].type.shape),
        rows_(weights_.begin(), weights_.end() - 1),
        own_rows_(source[match.scores].type.shape),
        own_index_(row_index(own_rows_, match.axis)) {
    own_rows_.erase(own_rows_.begin() + match.axis);
    Index index = row_index(weights_, static_cast<int>(rows_.size()));
    for (const NodeId id : match.path) {
      indices_[id] = index;
      if (const auto* view = source[id].as<prim::View>()) index = compose(view->map, index);
    }
  }

  /// What replaces one of the match's reductions.
  [[nodiscard]] Value reduction(NodeId id) const {
    const Node& node = source_[id];
    const Reduction kind = std::get<prim::Reduce>(node.primitive).reduction;
    const Value value = kind == Reduction::Max ? at_maximum(node.operands.front())
                                               : total_of(node.operands.front());
    return unless_empty(ops::cast(value, node.type.dtype), identity(kind, node.type.dtype));
  }

  /// What replaces its contraction.
  [[nodiscard]] Value contraction() const {
    Value sums = online_softmax();
    const Shape shape = sums.shape();
    const auto over_columns = [&](Value row) { return ops::broadcast_from(row, shape, 0); };
    // A product with 0 would not hide a NaN.
    for (const Step& step : steps_after_exponential()) {
      if (!step.is_uniform || op_of(step) != Op::Select) continue;
      sums = scaled(sums, step, [&](Value x) { return over_columns(in_rows(x, step)); });
    }
    sums = sums * over_columns(ops::cast(scale_of_rows(), sums.dtype()));
    // A row's NaN must not show where a mask has replaced every one of its weights.
    if (const std::optional<Value> kept = kept_weights()) {
      sums = select(over_columns(reduce(Reduction::Max, *kept, {-1})), sums, constant(sums, 0));
    }
    sums = unless_empty(sums, Scalar::from_int(sums.dtype(), 0));
    return match_.side == 0 ? sums : permute(sums, columns_first(sums.rank()));
  }

 private:
  [[nodiscard]] Value value_of(NodeId old) const { return {result_, new_ids_[old]}; }
  [[nodiscard]] Op op_of(const Step& step) const {
    return std::get<prim::Map>(source_[step.node].primitive).op;
  }

  /// `old`, which has the shape of `on_path`, as the contraction's operand would see it.
  [[nodiscard]] Value like_weights(NodeId old, NodeId on_path) const {
    Index map = indices_.at(on_path);
    for (Expr& coordinate : map) {
      coordinate = replace_index(coordinate, kAlongRow, identity_index(weights_).back());
    }
    return ops::view(value_of(old), weights_, map);
  }

  /// In the order in which they apply.
  [[nodiscard]] std::vector<Step> steps_after_exponential() const {
    std::vector<Step> steps;
    for (const NodeId id : std::views::reverse(match_.path) | std::views::drop(1)) {
      if (match_.steps.contains(id)) steps.push_back(match_.steps.at(id));
    }
    return steps;
  }

  /// An operand of a uniform step, for each row of the contraction.
  [[nodiscard]] Value in_rows(Value operand, const Step& step) const {
    return per_row(operand, indices_.at(step.node), rows_);
  }

  /// What the uniform steps make of the greatest weight of each row. It goes the way of that
  /// weight, in the same types, so it overflows only where the weight would.
  [[nodiscard]] Value scale_of_rows() const {
    const NodeId exponential = match_.path.back();
    Index in_scores = indices_.at(exponential);
    in_scores.erase(in_scores.begin() + match_.axis);
    Value scale =
        ops::view(exp(at_maximum(source_[exponential].operands.front())), rows_, in_scores);
    for (const Step& step : steps_after_exponential()) {
      if (!step.is_uniform) continue;
      scale = cast(scale, compute_type(source_[step.node].type.dtype));
      scale = scaled(scale, step, [&](Value x) { return in_rows(x, step); });
    }
    return scale;
  }

  /// Where a select on the path lets a weight stay.
  [[nodiscard]] Value mask_of(const Step& step) const {
    const Value condition = like_weights(source_[step.node].operands.front(), step.node);
    return step.through == 1 ? condition : ops::map(Op::Not, {condition});
  }

  /// Where all of those masks do.
  [[nodiscard]] std::optional<Value> kept_weights() const {
    std::optional<Value> kept;
    for (const Step& step : steps_after_exponential()) {
      if (step.is_uniform || op_of(step) != Op::Select) continue;
      kept = kept ? *kept & mask_of(step) : mask_of(step);
    }
    return kept;
  }

  /// All that the path multiplies single weights by. A mask hides the factors before it.
  [[nodiscard]] std::optional<Value> multipliers() const {
    const DType type = contraction_.type.dtype;
    std::optional<Value> product;
    for (const Step& step : steps_after_exponential()) {
      if (step.is_uniform) continue;
      if (op_of(step) == Op::Select) {
        product = product ? select(mask_of(step), *product, constant(*product, 0))
                          : cast(mask_of(step), type);
      } else if (op_of(step) == Op::Mul) {
        const NodeId operand = source_[step.node].operands[1 - step.through];
        const Value factor = cast(like_weights(operand, step.node), type);
        product = product ? *product * factor : factor;
      }
    }
    return product;
  }

  /// The graph gives the same node each time.
  [[nodiscard]] Value online_softmax() const {
    const std::string label = result_.current_label();
    result_.set_label(source_.label(match_.contraction));
    std::vector<NodeId> operands{widen(like_weights(match_.scores, match_.path.back())).id(),
                                 new_ids_[contraction_.operands[1 - match_.side]]};
    if (const std::optional<Value> factors = multipliers()) operands.push_back(factors->id());
    prim::Contract online = std::get<prim::Contract>(contraction_.primitive);
    online.is_softmax = true;
    const NodeId id = result_.add(online, operands);
    result_.set_label(label);
    return {result_, id};
  }

  /// For each row of the scores.
  [[nodiscard]] Value statistic(Reduction kind) const {
    const Value by_row(result_, result_.add(prim::RowStatistic{kind}, {online_softmax().id()}));
    return reshape(permute(by_row, match_.row_order), own_rows_);
  }

  /// The shifted scores `id` at the maximum of each row, which is their maximum too.
  [[nodiscard]] Value at_maximum(NodeId id) const {
    if (id == match_.scores) return statistic(Reduction::Max);
    const Node& node = source_[id];
    const Value before = at_maximum(node.operands.front());
    if (op_of(match_.steps.at(id)) == Op::Cast) return before;
    return before - widen(per_row(value_of(node.operands[1]), own_index_, own_rows_));
  }

  /// The sum of the weights `id` in each row.
  [[nodiscard]] Value total_of(NodeId id) const {
    const Step& step = match_.steps.at(id);
    const NodeId before = source_[id].operands[step.through];
    if (op_of(step) == Op::Exp) return statistic(Reduction::Sum) * exp(at_maximum(before));
    return scaled(total_of(before), step,
                  [&](Value x) { return per_row(x, own_index_, own_rows_); });
  }

  /// Applies a uniform step to a sum of weights. `place` gives its operands the shape of `sums`.
  [[nodiscard]] Value scaled(Value sums, const Step& step,
                             const std::function<Value(Value)>& place) const {
    if (op_of(step) == Op::Cast) return sums;
    std::vector<Value> operands;
    for (const NodeId old : source_[step.node].operands) {
      const bool is_through = operands.size() == step.through;
      const Value operand = is_through ? sums : place(value_of(old));
      operands.push_back(operand.dtype() == DType::Bool ? operand : cast(operand, sums.dtype()));
    }
    return ops::map(op_of(step), operands);
  }

  /// The formulas give NaN for a row without scores.
  [[nodiscard]] Value unless_empty(Value value, Scalar otherwise) const {
    if (provably_lt(0, weights_.back())) return value;
    const Value length = ops::full(result_, weights_.back(), DType::I64, {});
    return select(0 < length, value, ops::full(result_, otherwise, {}));
  }

  [[nodiscard]] ops::Axes columns_first(int rank) const {
    ops::Axes order = ops::axis_range(0, rank);
    const int batch = std::get<prim::Contract>(contraction_.primitive).batch_axes;
    std::rotate(order.begin() + batch, order.begin() + std::ssize(rows_), order.end());
    return order;
  }

  const Graph& source_;
  const Match& match_;
  Graph& result_;
  std::span<const NodeId> new_ids_;
  const Node& contraction_;
  Shape weights_;   ///< Of the contraction's operand.
  Shape rows_;      ///< The same, without the depth.
  Shape own_rows_;  ///< Of the scores, without their axis.
  Index own_index_;
  /// Where a row of the contraction lies in each node of the path.
  std::map<NodeId, Index> indices_;
};

/// The inputs first, and each match's late operands before its reductions.
std::vector<NodeId> order_for(const Graph& graph, const std::map<NodeId, const Match*>& replaced) {
  std::vector<NodeId> order;
  std::vector<bool> is_placed(graph.node_count());
  const auto place = [&](NodeId id) {
    if (!is_placed[id]) order.push_back(id);
    is_placed[id] = true;
  };
  for (const GraphInput& input : graph.inputs()) place(input.node);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (replaced.contains(id)) std::ranges::for_each(replaced.at(id)->late_operands, place);
    place(id);
  }
  return order;
}

}  // namespace
}  // namespace attention

Graph make_softmax_online(Graph graph, const Tuning& tuning, std::span<const int> frozen) {
  using attention::Match;
  const std::vector<bool> is_constant = find_constants(graph, frozen);
  const auto streaming_pays = [&](const Node& contraction, size_t side) {
    const ProductSizes sizes = product_sizes(graph, contraction);
    const double columns = side == 0 ? sizes.columns : sizes.rows;
    const bool is_linear_layer = is_constant[contraction.operands[1 - side]] &&
                                 contraction.as<prim::Contract>()->batch_axes == 0 &&
                                 sizes.depth <= tuning.fusion.most_stored_keys_per_column * columns;
    return columns <= tuning.fusion.most_chained_columns && !is_linear_layer;
  };
  const std::vector<Match> matches = attention::find_matches(graph, streaming_pays);
  if (matches.empty()) return graph;
  std::map<NodeId, const Match*> replaced;
  for (const Match& match : matches) {
    replaced[match.contraction] = &match;
    for (const NodeId id : match.reductions) replaced[id] = &match;
  }
  const auto rewrite = [&](Graph& result, NodeId id, std::span<const NodeId> /*operands*/,
                           std::span<const NodeId> new_ids) -> std::optional<NodeId> {
    if (!replaced.contains(id)) return std::nullopt;
    const attention::Writer writer(graph, *replaced.at(id), result, new_ids);
    return (graph[id].is<prim::Reduce>() ? writer.reduction(id) : writer.contraction()).id();
  };
  return rebuild_with_same_requirements(graph, attention::order_for(graph, replaced), rewrite);
}

}  // namespace frit::impl
