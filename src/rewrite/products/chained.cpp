#include "rewrite/products/chained.hpp"

namespace frit::impl::products {

std::vector<bool> find_chained(const Graph& graph) {
  std::vector<bool> is_chained(graph.node_count());
  for (NodeId id = graph.node_count(); id-- > 0;) {
    const Node& node = graph[id];
    if (is_online_softmax(node)) is_chained[id] = is_chained[node.operands.front()] = true;
    if (!is_chained[id] || !(node.is<prim::Map>() || node.is<prim::View>())) continue;
    for (const NodeId operand : node.operands) is_chained[operand] = true;
  }
  return is_chained;
}

}  // namespace frit::impl::products
