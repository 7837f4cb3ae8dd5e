#include "fusion/traits.hpp"

#include <algorithm>
#include <map>

#include "graph/constants.hpp"
#include "graph/product_sizes.hpp"

namespace frit::impl::fusion {
namespace {

/// The bytes that a node needs of each input and constant. Many of those count as one.
using Sources = std::map<NodeId, double>;

double total_bytes(const Sources& sources) {
  constexpr double kCeiling = 1e18;  // Merged sources count twice, which can grow exponentially.
  double bytes = 0;
  for (const auto& [source, part] : sources) bytes += part;
  return std::min(bytes, kCeiling);
}

Sources sources_of(const Graph& graph, NodeId id, std::span<const Sources> known) {
  constexpr size_t kMostSources = 6;
  const Node& node = graph[id];
  if (node.is<prim::Input>() || node.is<prim::Constant>()) {
    return {{id, estimated_bytes(node.type)}};
  }
  Sources sources;
  for (const NodeId operand : node.operands) {
    const double whole = std::max(estimated_bytes(graph[operand].type), 1.0);
    const double share =
        !node.is<prim::View>() ? 1 : std::min(estimated_bytes(node.type) / whole, 1.0);
    for (const auto& [source, bytes] : known[operand]) {
      sources[source] = std::max(sources[source], bytes * share);
    }
  }
  return sources.size() <= kMostSources ? sources : Sources{{id, total_bytes(sources)}};
}

void mark_unpacking(const Graph& graph, std::vector<Traits>& traits) {
  for (NodeId id = graph.node_count(); id-- > 0;) {
    const Node& node = graph[id];
    const bool computes = !node.is<prim::View>() && node.op() != Op::Cast;
    const bool grows =
        traits[id].is_constant && estimated_bytes(node.type) > traits[id].source_bytes;
    if (!traits[id].is_unpacked_later && !(computes && grows)) continue;
    for (const NodeId operand : node.operands) traits[operand].is_unpacked_later = true;
  }
}

bool follows_statistic(const Graph& graph, const Node& node, std::span<const Traits> known) {
  if (!node.is<prim::Map>() && !node.is<prim::View>()) return node.is<prim::RowStatistic>();
  return std::ranges::any_of(node.operands, [&](NodeId operand) {
    return known[operand].follows_statistic &&
           element_count(graph[operand].type.shape) == element_count(node.type.shape);
  });
}

/// Whether the node is a contraction of which one task can take all the results of a row. That must
/// leave enough tasks, and fit the cache.
bool has_short_rows(const Graph& graph, const Tuning& tuning, const Node& node) {
  return node.is<prim::Contract>() &&
         product_sizes(graph, node).columns <= tuning.fusion.most_chained_columns;
}

/// Whether each element of the node comes from one element of each operand, and no two from one.
bool is_elementwise(const Graph& graph, const Node& node) {
  if (!node.is<prim::View>()) return node.is<prim::Map>();
  return element_count(node.type.shape) == element_count(graph[node.operands.front()].type.shape);
}

bool is_gated(const Graph& graph, const Node& node, std::span<const Traits> known) {
  const auto is_gate = [&](NodeId id) {
    return graph[id].is<prim::View>() && !is_elementwise(graph, graph[id]) &&
           known[graph[id].operands.front()].is_epilogue;
  };
  const auto is_result = [&](NodeId id) { return known[id].is_epilogue; };
  return node.is<prim::Map>() && std::ranges::any_of(node.operands, is_gate) &&
         std::ranges::any_of(node.operands, is_result);
}

bool dequantizes(const Graph& graph, const Node& node, std::span<const Traits> known) {
  if (node.op() == Op::Cast) {
    const DType source = graph[node.operands.front()].type.dtype;
    return (source == DType::U8 || source == DType::I8) && node.type.dtype == DType::F32;
  }
  if (node.op() != Op::Sub && node.op() != Op::Mul && !node.is<prim::View>()) return false;
  const auto is_parameter = [&](NodeId id) {
    return graph[id].is<prim::Fill>() ||
           (graph[id].is<prim::View>() && !is_elementwise(graph, graph[id]));
  };
  return std::ranges::any_of(node.operands, [&](NodeId id) { return known[id].dequantizes; }) &&
         std::ranges::all_of(node.operands,
                             [&](NodeId id) { return known[id].dequantizes || is_parameter(id); });
}

/// By node: whether it is the operand of a reduction.
std::vector<bool> find_reduced(const Graph& graph) {
  std::vector<bool> is_reduced(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph[id].is<prim::Reduce>()) is_reduced[graph[id].operands.front()] = true;
  }
  return is_reduced;
}

/// By node: whether it only reaches the outputs as the left factor of contractions with short rows.
std::vector<bool> find_weights(const Graph& graph, const Tuning& tuning) {
  enum class Need : uint8_t { None, Weights, Other };
  std::vector<Need> needs(graph.node_count());
  for (const GraphOutput& output : graph.outputs()) needs[output.node] = Need::Other;
  std::vector<bool> is_weight(graph.node_count());
  for (NodeId id = graph.node_count(); id-- > 0;) {
    if (needs[id] == Need::None) continue;
    const Node& node = graph[id];
    is_weight[id] = needs[id] == Need::Weights;
    const bool passes_on = is_weight[id] && is_elementwise(graph, node);
    for (size_t position = 0; const NodeId operand : node.operands) {
      const bool weighs = passes_on || (position++ == 0 && has_short_rows(graph, tuning, node));
      needs[operand] = std::max(needs[operand], weighs ? Need::Weights : Need::Other);
    }
  }
  return is_weight;
}

/// Whether the node is, or follows element by element from, a contraction that would take far more
/// memory than its factors. Storing a smaller one is quicker than computing it again.
bool follows_large_product(const Graph& graph, const Node& node, std::span<const Traits> known) {
  constexpr double kLeastGrowth = 8;
  constexpr double kLeastSide = 128;
  if (!node.is<prim::Contract>()) {
    const auto is_transient = [&](NodeId operand) { return known[operand].is_transient; };
    return std::ranges::any_of(node.operands, is_transient);
  }
  const auto [batch, rows, columns, depth] = product_sizes(graph, node);
  // A chain could not use the integer units.
  return is_float(node.type.dtype) &&
         std::min(rows, columns) >= std::max(kLeastGrowth * depth, kLeastSide);
}

}  // namespace

std::vector<Traits> find_traits(const Graph& graph, const Tuning& tuning,
                                std::span<const int> frozen) {
  const std::vector<bool> is_constant = find_constants(graph, frozen);
  const std::vector<bool> is_weight = find_weights(graph, tuning);
  const std::vector<bool> is_reduced = find_reduced(graph);
  std::vector<Traits> known;
  std::vector<Sources> sources;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    const bool is_kernel = node.is<prim::Reduce>() || node.is<prim::Contract>() ||
                           node.is<prim::Scatter>() || ordered_axis(node);
    const auto follows_kernel = [&](NodeId operand) { return known[operand].follows_kernel; };
    const auto is_epilogue = [&](NodeId operand) { return known[operand].is_epilogue; };
    sources.push_back(sources_of(graph, id, sources));
    known.push_back(
        {.is_constant = is_constant[id],
         .follows_kernel = is_kernel || std::ranges::any_of(node.operands, follows_kernel),
         .is_epilogue =
             node.is<prim::Contract>() ||
             (std::ranges::any_of(node.operands, is_epilogue) && is_elementwise(graph, node)),
         .is_gated = is_gated(graph, node, known),
         .centers = node.op() == Op::Sub && is_reduced[node.operands.front()],
         .dequantizes = dequantizes(graph, node, known),
         .source_bytes = total_bytes(sources.back()),
         .follows_statistic = follows_statistic(graph, node, known),
         .is_transient = is_weight[id] && follows_large_product(graph, node, known),
         .chains = is_online_softmax(node) || (has_short_rows(graph, tuning, node) &&
                                               known[node.operands.front()].is_transient)});
  }
  mark_unpacking(graph, known);
  return known;
}

double estimated_bytes(const TensorType& type) {
  return estimate(element_count(type.shape)) * bit_width(type.dtype) / 8;
}

}  // namespace frit::impl::fusion
