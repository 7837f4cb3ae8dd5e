#include "graph/fold.hpp"

#include <algorithm>

namespace frit::impl {
namespace {

Node filled(Scalar value, TensorType type) {
  return {prim::Fill{value}, {}, std::move(type)};
}

bool is_empty(const TensorType& type) {
  return std::ranges::count(type.shape, Expr(0)) > 0;
}

std::variant<NodeId, Node> fold_conversion(const Graph& graph, Op op, Node node) {
  const Node& source = graph[node.operands.front()];
  if (source.type.dtype == node.type.dtype) return node.operands.front();
  if (const auto* fill = source.as<prim::Fill>()) {
    const Scalar value = op == Op::Cast ? fill->value.cast(node.type.dtype)
                                        : Scalar::from_bits(node.type.dtype, fill->value.bits());
    return filled(value, std::move(node.type));
  }
  return node;
}

std::variant<NodeId, Node> fold_view(const Graph& graph, Node node) {
  const auto& view = std::get<prim::View>(node.primitive);
  const Node& source = graph[node.operands.front()];
  if (view.conditions.empty() && source.type == node.type &&
      view.map == identity_index(node.type.shape)) {
    return node.operands.front();
  }
  if (view.fill && is_empty(source.type)) return filled(*view.fill, std::move(node.type));
  const auto* fill = source.as<prim::Fill>();
  if (fill != nullptr && view.fill.value_or(fill->value) == fill->value) {
    return filled(fill->value, std::move(node.type));
  }
  return node;
}

}  // namespace

std::variant<NodeId, Node> fold(const Graph& graph, Node node) {
  if (node.is<prim::Input>() || is_control(node)) return node;
  if (is_empty(node.type)) return filled(Scalar::from_bits(node.type.dtype, 0), node.type);
  if (const auto* map = node.as<prim::Map>();
      map != nullptr && info(map->op).result == Result::Chosen) {
    const Op op = map->op;
    return fold_conversion(graph, op, std::move(node));
  }
  if (node.is<prim::View>()) return fold_view(graph, std::move(node));
  if (const auto* iota = node.as<prim::Iota>(); iota != nullptr && iota->value.is_constant()) {
    return filled(Scalar::from_int(DType::I64, iota->value.constant_term()), node.type);
  }
  if (const auto* reduce = node.as<prim::Reduce>();
      reduce != nullptr && is_empty(graph[node.operands.front()].type)) {
    return filled(identity(reduce->reduction, node.type.dtype), node.type);
  }
  if (node.is<prim::Contract>() && is_empty(graph[node.operands.front()].type)) {
    return filled(Scalar::from_bits(node.type.dtype, 0), node.type);
  }
  if (const std::optional<int> axis = ordered_axis(node);
      axis && graph[node.operands.front()].type.shape[*axis] == 1) {
    if (node.is<prim::Scan>()) return node.operands.front();
    return filled(Scalar::from_int(DType::I64, 0), node.type);
  }
  if (node.is<prim::Concat>()) {
    std::erase_if(node.operands, [&](NodeId part) { return is_empty(graph[part].type); });
    if (node.operands.size() == 1) return node.operands.front();
  }
  if (node.is<prim::Scatter>() && is_empty(graph[node.operands[1]].type)) {
    return node.operands.front();
  }
  return node;
}

}  // namespace frit::impl
