#include "rewrite/attention/nan_rows.hpp"

#include <map>

#include "graph/rebuild.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "rewrite/attention/rows.hpp"

namespace frit::impl {
namespace attention {
namespace {

struct Element {
  NodeId node = 0;
  Index index;
};

/// Goes back through the views and the casts that keep each NaN and make none.
Element source_of(const Graph& graph, Element element) {
  while (true) {
    const Node& node = graph[element.node];
    const auto* view = node.as<prim::View>();
    if (view != nullptr ? view->fill.has_value() : !is_float_cast(graph, node)) return element;
    if (view != nullptr) element.index = compose(view->map, element.index);
    element.node = node.operands.front();
  }
}

/// The axis that `element` reduces `operand` along, if it is the result for the operand's own row.
std::optional<int> reduced_axis(const Graph& graph, const Element& element, NodeId operand,
                                bool (*is_wanted)(Reduction)) {
  const auto* reduce = graph[element.node].as<prim::Reduce>();
  if (reduce == nullptr || !is_wanted(reduce->reduction) || reduce->axes.size() != 1 ||
      graph[element.node].operands.front() != operand) {
    return std::nullopt;
  }
  Index row = identity_index(graph[operand].type.shape);
  row.erase(row.begin() + reduce->axes.front());
  return row == element.index ? std::optional(reduce->axes.front()) : std::nullopt;
}

/// The axis of the rows, if `id` is the exponential of scores less their maximum. Each row then has
/// a NaN, or else only numbers from 0 to 1 and a 1 among them.
std::optional<int> axis_of_weights(const Graph& graph, NodeId id) {
  if (graph[id].op() != Op::Exp) return std::nullopt;
  const Node& shifted = graph[graph[id].operands.front()];
  if (shifted.op() != Op::Sub) return std::nullopt;
  Element shift{shifted.operands[1], identity_index(shifted.type.shape)};
  while (const auto* view = graph[shift.node].as<prim::View>()) {
    if (view->fill) return std::nullopt;
    shift = {graph[shift.node].operands.front(), compose(view->map, shift.index)};
  }
  return reduced_axis(graph, shift, shifted.operands[0],
                      [](Reduction reduction) { return reduction == Reduction::Max; });
}

/// The total of the row of `element`, if that belongs to a softmax.
std::optional<Element> total_of(const Graph& graph, const Element& element) {
  const Node& node = graph[element.node];
  if (node.op() != Op::Mul && node.op() != Op::Div) return std::nullopt;
  const std::optional<int> axis = axis_of_weights(graph, node.operands[0]);
  if (!axis) return std::nullopt;
  Element total = source_of(graph, {node.operands[1], identity_index(node.type.shape)});
  if (node.op() == Op::Mul) {
    const Node& scale = graph[total.node];
    const auto* one = scale.op() == Op::Div ? graph[scale.operands[0]].as<prim::Fill>() : nullptr;
    if (one == nullptr || one->value.to_double() != 1) return std::nullopt;
    total = source_of(graph, {scale.operands[1], total.index});
  }
  if (reduced_axis(graph, total, node.operands[0], is_sum) != axis) return std::nullopt;
  return Element{total.node, compose(total.index, element.index)};
}

}  // namespace
}  // namespace attention

Graph find_nans_by_row(Graph graph) {
  using attention::Element;
  std::map<NodeId, Element> totals;  // By test.
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    if (node.op() != Op::Ne || node.operands[0] != node.operands[1]) continue;
    const Element tested{node.operands[0], identity_index(node.type.shape)};
    if (const auto total = attention::total_of(graph, attention::source_of(graph, tested))) {
      totals.emplace(id, *total);
    }
  }
  if (totals.empty()) return graph;
  const auto rewrite = [&](Graph& result, NodeId id, std::span<const NodeId> /*operands*/,
                           std::span<const NodeId> new_ids) -> std::optional<NodeId> {
    if (!totals.contains(id)) return std::nullopt;
    const auto& [total, index] = totals.at(id);
    return ops::view(ops::isnan({result, new_ids[total]}), graph[id].type.shape, index).id();
  };
  return rebuild_with_same_requirements(graph, rewrite);
}

}  // namespace frit::impl
