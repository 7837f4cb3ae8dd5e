#include "compiler/split_concats.hpp"

#include <algorithm>

#include "graph/rebuild.hpp"

namespace frit::impl {
namespace {

constexpr size_t kMostConcatParts = 128;

NodeId concat_in_a_tree(Graph& graph, std::span<const NodeId> parts, int axis) {
  if (parts.size() <= kMostConcatParts) return graph.concat({parts.begin(), parts.end()}, axis);
  std::vector<NodeId> runs;
  while (!parts.empty()) {
    const size_t count = std::min(parts.size(), kMostConcatParts);
    runs.push_back(concat_in_a_tree(graph, parts.first(count), axis));
    parts = parts.subspan(count);
  }
  return concat_in_a_tree(graph, runs, axis);
}

}  // namespace

Graph split_concats(Graph graph) {
  const auto is_long = [&](NodeId id) {
    return graph[id].is<prim::Concat>() && graph[id].operands.size() > kMostConcatParts;
  };
  NodeId first_long = 0;
  while (first_long < graph.node_count() && !is_long(first_long)) ++first_long;
  if (first_long == graph.node_count()) return graph;
  return rebuild(graph, [&](Graph& result, NodeId id, std::span<const NodeId> parts) {
    if (!is_long(id)) return std::optional<NodeId>();
    return std::optional(concat_in_a_tree(result, parts, graph[id].as<prim::Concat>()->axis));
  });
}

}  // namespace frit::impl
