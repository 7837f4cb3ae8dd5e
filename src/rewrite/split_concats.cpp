#include "rewrite/split_concats.hpp"

#include <algorithm>

#include "graph/rebuild.hpp"

namespace frit::impl {
namespace {

/// How many of `parts`, from the first on, one kernel should join. Where each of them starts is a
/// sum of the lengths before it, and proofs about such sums slow down as their symbols add up.
size_t parts_for_one_kernel(const Graph& graph, std::span<const NodeId> parts, int axis) {
  constexpr size_t kMostParts = 128;
  constexpr size_t kFewParts = 16;
  constexpr int64_t kMostSymbolsInStarts = 256;
  Expr start = 0;
  int64_t symbols = 0;
  size_t count = 0;
  for (; count < std::min(parts.size(), kMostParts); ++count) {
    symbols += start.complexity();
    if (count >= kFewParts && symbols > kMostSymbolsInStarts) break;
    start = start + graph[parts[count]].type.shape[axis];
  }
  return count;
}

NodeId concat_in_a_tree(Graph& graph, std::span<const NodeId> parts, int axis) {
  std::vector<NodeId> runs;
  while (!parts.empty()) {
    const std::span<const NodeId> run = parts.first(parts_for_one_kernel(graph, parts, axis));
    runs.push_back(graph.concat({run.begin(), run.end()}, axis));
    parts = parts.subspan(run.size());
  }
  return runs.size() == 1 ? runs.front() : concat_in_a_tree(graph, runs, axis);
}

}  // namespace

Graph split_concats(Graph graph) {
  const auto is_long = [&](NodeId id) {
    const auto* concat = graph[id].as<prim::Concat>();
    const std::vector<NodeId>& parts = graph[id].operands;
    return concat != nullptr && parts_for_one_kernel(graph, parts, concat->axis) < parts.size();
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
