#include "graph/constants.hpp"

#include <algorithm>

#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

bool has_no_sizes(std::span<const Expr> exprs) {
  return std::ranges::none_of(exprs, has_sizes);
}

bool is_constant(const Node& node, const std::vector<bool>& known, std::span<const int> frozen) {
  if (!has_no_sizes(node.type.shape) || node.is<prim::Scatter>() || is_online_softmax(node) ||
      is_control(node)) {
    return false;
  }
  if (const auto* input = node.as<prim::Input>()) {
    return std::ranges::count(frozen, input->position) > 0;
  }
  if (const auto* iota = node.as<prim::Iota>()) return has_no_sizes({&iota->value, 1});
  if (!std::ranges::all_of(node.operands, [&](NodeId id) { return known[id]; })) return false;
  const auto* view = node.as<prim::View>();
  return view == nullptr || (has_no_sizes(view->map) && has_no_sizes(view->conditions));
}

}  // namespace

std::vector<bool> find_constants(const Graph& graph, std::span<const int> frozen) {
  std::vector<bool> constants(graph.node_count(), true);
  for (const GraphOutput& output : graph.outputs()) constants[output.node] = false;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    constants[id] = constants[id] && is_constant(graph[id], constants, frozen);
  }
  return constants;
}

}  // namespace frit::impl
