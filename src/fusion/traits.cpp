#include "fusion/traits.hpp"

#include <algorithm>
#include <map>

#include "symbolic/bounds.hpp"

namespace frit::impl::fusion {
namespace {

bool has_no_sizes(std::span<const Expr> exprs) {
  return std::ranges::none_of(exprs, has_sizes);
}

bool is_constant(const Node& node, std::span<const Traits> known, std::span<const int> frozen) {
  if (!has_no_sizes(node.type.shape) || node.as<prim::Scatter>() != nullptr) return false;
  if (const auto* input = node.as<prim::Input>()) {
    return std::ranges::count(frozen, input->position) > 0;
  }
  if (const auto* iota = node.as<prim::Iota>()) return has_no_sizes({&iota->value, 1});
  if (!std::ranges::all_of(node.operands, [&](NodeId id) { return known[id].is_constant; })) {
    return false;
  }
  const auto* view = node.as<prim::View>();
  return view == nullptr || (has_no_sizes(view->map) && has_no_sizes(view->conditions));
}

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
  if (node.as<prim::Input>() != nullptr || node.as<prim::Constant>() != nullptr) {
    return {{id, estimated_bytes(node.type)}};
  }
  Sources sources;
  for (const NodeId operand : node.operands) {
    const double whole = std::max(estimated_bytes(graph[operand].type), 1.0);
    const double share =
        node.as<prim::View>() == nullptr ? 1 : std::min(estimated_bytes(node.type) / whole, 1.0);
    for (const auto& [source, bytes] : known[operand]) {
      sources[source] = std::max(sources[source], bytes * share);
    }
  }
  return sources.size() <= kMostSources ? sources : Sources{{id, total_bytes(sources)}};
}

void mark_unpacking(const Graph& graph, std::vector<Traits>& traits) {
  for (NodeId id = graph.node_count(); id-- > 0;) {
    const Node& node = graph[id];
    const auto* map = node.as<prim::Map>();
    const bool computes =
        node.as<prim::View>() == nullptr && (map == nullptr || map->op != Op::Cast);
    const bool grows =
        traits[id].is_constant && estimated_bytes(node.type) > traits[id].source_bytes;
    if (!traits[id].is_unpacked_later && !(computes && grows)) continue;
    for (const NodeId operand : node.operands) traits[operand].is_unpacked_later = true;
  }
}

/// The axis along which `id` repeats the maximum over one axis.
std::optional<int> axis_of_maximum(const Graph& graph, NodeId id) {
  while (graph[id].as<prim::View>() != nullptr) id = graph[id].operands.front();
  const auto* reduce = graph[id].as<prim::Reduce>();
  const bool fits =
      reduce != nullptr && reduce->reduction == Reduction::Max && reduce->axes.size() == 1;
  return fits ? std::optional(reduce->axes.front()) : std::nullopt;
}

std::optional<int> softmax_axis(const Graph& graph, const Node& node,
                                std::span<const Traits> known) {
  std::optional<int> inherited;
  for (const NodeId operand : node.operands) {
    if (!inherited) inherited = known[operand].softmax_axis;
  }
  if (const auto* view = node.as<prim::View>(); view != nullptr && inherited) {
    const AtomNode* coordinate = view->map[*inherited].as_atom();
    const bool is_axis = coordinate != nullptr && coordinate->kind == AtomKind::Index;
    return is_axis ? std::optional(coordinate->slot) : std::nullopt;
  }
  const auto* map = node.as<prim::Map>();
  if (map == nullptr) return std::nullopt;
  switch (map->op) {
    case Op::Sub: return axis_of_maximum(graph, node.operands.back());
    case Op::Exp:
    case Op::Mul:
    case Op::Div:
    case Op::Cast:
    case Op::Select: return inherited;
    default: return std::nullopt;
  }
}

bool attends(const Graph& graph, const Node& node, std::span<const Traits> known) {
  // One task takes all of a row's results, which must leave enough tasks and fit the cache.
  constexpr double kMostColumns = 1024;
  const auto* contract = node.as<prim::Contract>();
  if (contract == nullptr) return false;
  const NodeId weights = node.operands.front();
  const int64_t first_depth_axis = std::ssize(graph[weights].type.shape) - contract->depth_axes;
  const auto columns = std::span(node.type.shape).subspan(first_depth_axis);
  return known[weights].softmax_axis >= first_depth_axis &&
         estimate(element_count(columns)) <= kMostColumns;
}

}  // namespace

std::vector<Traits> find_traits(const Graph& graph, std::span<const int> frozen) {
  std::vector<bool> is_output(graph.node_count());
  for (const GraphOutput& output : graph.outputs()) is_output[output.node] = true;
  std::vector<Traits> known;
  std::vector<Sources> sources;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    const bool is_kernel = node.as<prim::Reduce>() != nullptr ||
                           node.as<prim::Contract>() != nullptr ||
                           node.as<prim::Scatter>() != nullptr || ordered_axis(node);
    const auto follows_kernel = [&](NodeId operand) { return known[operand].follows_kernel; };
    sources.push_back(sources_of(graph, id, sources));
    known.push_back(
        {.is_constant = !is_output[id] && is_constant(node, known, frozen),
         .follows_kernel = is_kernel || std::ranges::any_of(node.operands, follows_kernel),
         .source_bytes = total_bytes(sources.back()),
         .softmax_axis = softmax_axis(graph, node, known),
         .attends = attends(graph, node, known)});
  }
  mark_unpacking(graph, known);
  return known;
}

double estimated_bytes(const TensorType& type) {
  return estimate(element_count(type.shape)) * bit_width(type.dtype) / 8;
}

}  // namespace frit::impl::fusion
