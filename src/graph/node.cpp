#include "graph/node.hpp"

#include <algorithm>

#include "support/overloaded.hpp"

namespace frit::impl {
namespace {

/// `AnyNode` is `Node`, with or without `const`.
template <class AnyNode, class Visit>
void visit_exprs(AnyNode& node, const Visit& visit) {
  std::ranges::for_each(node.type.shape, visit);
  if (auto* iota = std::get_if<prim::Iota>(&node.primitive)) {
    visit(iota->value);
  } else if (auto* view = std::get_if<prim::View>(&node.primitive)) {
    std::ranges::for_each(view->map, visit);
    std::ranges::for_each(view->conditions, visit);
  } else if (auto* sort = std::get_if<prim::Sort>(&node.primitive)) {
    if (sort->first_rank) visit(*sort->first_rank);
  } else if (auto* requirement = std::get_if<prim::Require>(&node.primitive)) {
    visit(requirement->nonnegative);
  } else if (auto* branch = std::get_if<prim::Branch>(&node.primitive)) {
    visit(branch->condition);
  } else if (auto* loop = std::get_if<prim::Loop>(&node.primitive)) {
    if (loop->count) visit(*loop->count);
  } else if (auto* call = std::get_if<prim::Call>(&node.primitive)) {
    for (auto& result : call->results) std::ranges::for_each(result.shape, visit);
  }
}

}  // namespace

std::string_view primitive_name(const Node& node) {
  using Name = std::string_view;
  return std::visit(Overloaded{
                        [](const prim::Input&) -> Name { return "input"; },
                        [](const prim::Fill&) -> Name { return "fill"; },
                        [](const prim::Constant&) -> Name { return "constant"; },
                        [](const prim::Iota&) -> Name { return "iota"; },
                        [](const prim::Map& map) { return to_string(map.op); },
                        [](const prim::View&) -> Name { return "view"; },
                        [](const prim::Concat&) -> Name { return "concat"; },
                        [](const prim::Gather&) -> Name { return "gather"; },
                        [](const prim::Scatter&) -> Name { return "scatter"; },
                        [](const prim::Reduce& reduce) { return to_string(reduce.reduction); },
                        [](const prim::Scan&) -> Name { return "scan"; },
                        [](const prim::Sort&) -> Name { return "sort"; },
                        [](const prim::Contract&) -> Name { return "contract"; },
                        [](const prim::RowStatistic&) -> Name { return "row_statistic"; },
                        []<prim::Control P>(const P&) { return P::kName; },
                    },
                    node.primitive);
}

bool is_online_softmax(const Node& node) {
  const auto* contract = node.as<prim::Contract>();
  return contract != nullptr && contract->is_softmax;
}

bool is_control(const Node& node) {
  return std::visit([]<class P>(const P&) { return prim::Control<P>; }, node.primitive);
}

bool is_tensor(const Node& node) {
  return !is_control(node) || node.is<prim::Carried>() || node.is<prim::Result>();
}

bool opens_subgraph(const Node& node) {
  return node.is<prim::Branch>() || node.is<prim::Otherwise>() || node.is<prim::Loop>();
}

bool closes_subgraph(const Node& node) {
  return node.is<prim::Otherwise>() || is_end(node);
}

bool is_end(const Node& node) {
  return node.is<prim::EndBranch>() || node.is<prim::EndLoop>();
}

void for_each_expr(Node& node, const std::function<void(Expr&)>& visit) {
  visit_exprs(node, std::cref(visit));
}

void for_each_expr(const Node& node, const std::function<void(const Expr&)>& visit) {
  visit_exprs(node, std::cref(visit));
}

std::optional<int> ordered_axis(const Node& node) {
  if (const auto* scan = node.as<prim::Scan>()) return scan->axis;
  const auto* sort = node.as<prim::Sort>();
  return sort == nullptr ? std::nullopt : std::optional(sort->axis);
}

Index indexed_coordinates(std::span<const int> axes, std::span<const Expr> index,
                          std::span<const Expr> loaded) {
  Index coordinates;
  auto next_loaded = loaded.begin();
  for (const int axis : axes) {
    coordinates.push_back(axis == prim::kIndexed ? *next_loaded++ : index[axis]);
  }
  return coordinates;
}

}  // namespace frit::impl
