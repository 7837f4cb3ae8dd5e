#include "fusion/traits.hpp"

#include <algorithm>
#include <set>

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

double source_bytes(const Graph& graph, const Node& node, std::span<const Traits> known) {
  if (node.as<prim::Input>() != nullptr || node.as<prim::Constant>() != nullptr) {
    return estimated_bytes(node.type);
  }
  constexpr double kCeiling = 1e18;  // Shared operands count twice, so this can grow exponentially.
  double bytes = 0;
  for (const NodeId operand : std::set(node.operands.begin(), node.operands.end())) {
    bytes += known[operand].source_bytes;
  }
  if (node.as<prim::View>() == nullptr) return std::min(bytes, kCeiling);
  const double whole = estimated_bytes(graph[node.operands.front()].type);
  return bytes * std::min(estimated_bytes(node.type) / std::max(whole, 1.0), 1.0);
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
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    const bool is_kernel = node.as<prim::Reduce>() != nullptr ||
                           node.as<prim::Contract>() != nullptr ||
                           node.as<prim::Scatter>() != nullptr;
    const auto follows_kernel = [&](NodeId operand) { return known[operand].follows_kernel; };
    known.push_back(
        {.is_constant = !is_output[id] && is_constant(node, known, frozen),
         .follows_kernel = is_kernel || std::ranges::any_of(node.operands, follows_kernel),
         .source_bytes = source_bytes(graph, node, known),
         .softmax_axis = softmax_axis(graph, node, known),
         .attends = attends(graph, node, known)});
  }
  return known;
}

double estimated_bytes(const TensorType& type) {
  return estimate(element_count(type.shape)) * bit_width(type.dtype) / 8;
}

}  // namespace frit::impl::fusion
