#include "rewrite/attention/rows.hpp"

#include <algorithm>

#include "ops/views.hpp"

namespace frit::impl::attention {
namespace {

bool stays_in_place(const Index& index) {
  return std::ranges::all_of(index, [](const Expr& coordinate) {
    return std::ranges::count(index_slots(coordinate), kAlongRow) == 0;
  });
}

/// It looks at no more than `budget` nodes.
bool is_uniform_within(const Graph& graph, NodeId id, const Index& index, int& budget) {
  const Node& node = graph[id];
  if (node.is<prim::Fill>() || stays_in_place(index)) return true;
  const auto* view = node.as<prim::View>();
  if (--budget < 0 || (view != nullptr ? view->fill.has_value() : !node.is<prim::Map>())) {
    return false;
  }
  const Index inner = view != nullptr ? compose(view->map, index) : index;
  return std::ranges::all_of(node.operands, [&](NodeId operand) {
    return is_uniform_within(graph, operand, inner, budget);
  });
}

}  // namespace

Index row_index(const Shape& shape, int axis) {
  Shape rows = shape;
  rows.erase(rows.begin() + axis);
  Index index = identity_index(rows);
  index.insert(index.begin() + axis, Expr::index(kAlongRow, shape[axis]));
  return index;
}

bool is_uniform(const Graph& graph, NodeId id, const Index& index) {
  int budget = 32;
  return is_uniform_within(graph, id, index, budget);
}

ops::Value per_row(ops::Value x, const Index& index, const Shape& rows) {
  Graph& graph = x.graph();
  const Node node = graph[x.id()];
  if (const auto* fill = node.as<prim::Fill>()) return {graph, graph.fill(fill->value, rows)};
  if (stays_in_place(index)) return ops::view(x, rows, index);
  if (const auto* view = node.as<prim::View>()) {
    return per_row({graph, node.operands.front()}, compose(view->map, index), rows);
  }
  std::vector<NodeId> operands;
  for (const NodeId operand : node.operands) {
    operands.push_back(per_row({graph, operand}, index, rows).id());
  }
  return {graph, graph.add(node.primitive, operands, {node.type.dtype, rows})};
}

bool is_float_cast(const Graph& graph, const Node& node) {
  const auto is_plain_float = [](DType type) { return is_float(type) && has_arithmetic(type); };
  return node.op() == Op::Cast && is_plain_float(node.type.dtype) &&
         is_plain_float(graph[node.operands.front()].type.dtype);
}

}  // namespace frit::impl::attention
