#include "rewrite/attention/peel_sinks.hpp"

#include <map>
#include <set>

#include "graph/rebuild.hpp"
#include "ops/views.hpp"

namespace frit::impl {
namespace {

/// A node that follows, element by element, from a concat of two parts.
struct Joined {
  NodeId concat = 0;
  bool is_exponential = false;
};

class SinkPeeler {
 public:
  explicit SinkPeeler(const Graph& graph) : graph_(graph), joined_(graph.node_count()) {
    const std::vector<bool> live = graph.live_nodes();
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      if (!live[id]) continue;
      joined_[id] = joined_of(id);
      if (sliced_part(graph[id])) {
        const Joined& source = joined_[graph[id].operands.front()].value();
        if (source.is_exponential) peeled_.insert(source.concat);
      }
    }
  }

  [[nodiscard]] bool has_work() const { return !peeled_.empty(); }

  std::optional<NodeId> rewrite(Graph& result, NodeId id, std::span<const NodeId> operands) {
    const Node& node = graph_[id];
    if (joined_[id] && peeled_.contains(joined_[id]->concat)) {
      parts_[id] = {part_of(result, id, operands, 0), part_of(result, id, operands, 1)};
      return std::nullopt;  // The whole stays for its other users, if it has any.
    }
    if (node.operands.size() != 1 || !parts_.contains(node.operands.front())) return std::nullopt;
    const std::array<NodeId, 2>& parts = parts_.at(node.operands.front());
    if (const std::optional<int> part = sliced_part(node)) return parts.at(*part);
    const auto* reduce = node.as<prim::Reduce>();
    if (reduce == nullptr || reduce->axes != std::vector{axis_of(node.operands.front())}) {
      return std::nullopt;
    }
    // A sum of narrow floats would round once more.
    const std::optional<Op> step = info(reduce->reduction).step;
    if (!step || (step != Op::Max && !has_native_arithmetic(node.type.dtype))) return std::nullopt;
    const auto reduced = [&](NodeId part) {
      const bool is_single = result[part].type.shape[reduce->axes.front()] == 1;
      return is_single ? ops::reshape({result, part}, node.type.shape).id()
                       : result.add(*reduce, {part});
    };
    return result.map(*step, {reduced(parts[0]), reduced(parts[1])});
  }

 private:
  [[nodiscard]] int axis_of(NodeId id) const {
    return std::get<prim::Concat>(graph_[joined_[id].value().concat].primitive).axis;
  }

  [[nodiscard]] std::optional<Joined> joined_of(NodeId id) const {
    const Node& node = graph_[id];
    if (node.is<prim::Concat>() && node.operands.size() == 2) return Joined{id};
    const auto* map = node.as<prim::Map>();
    if (map == nullptr) return std::nullopt;
    std::optional<Joined> joined;
    for (const NodeId operand : node.operands) {
      if (!joined_[operand] || (joined && joined->is_exponential)) continue;
      joined = joined_[operand];
    }
    if (joined) joined->is_exponential |= map->op == Op::Exp;
    return joined;
  }

  /// The shape of one part of the joined node `id`, and where its elements lie in the whole.
  [[nodiscard]] std::pair<Shape, Index> place_of(NodeId id, int part) const {
    const std::vector<NodeId>& parts = graph_[joined_[id].value().concat].operands;
    const int axis = axis_of(id);
    const Shape& shape = graph_[parts[part]].type.shape;
    Index index = identity_index(shape);
    if (part == 1) index[axis] = index[axis] + graph_[parts[0]].type.shape[axis];
    return {shape, index};
  }

  /// If `node` is exactly one part of a joined node: which.
  [[nodiscard]] std::optional<int> sliced_part(const Node& node) const {
    const auto* view = node.as<prim::View>();
    if (view == nullptr || view->fill || !joined_[node.operands.front()]) return std::nullopt;
    for (const int part : {0, 1}) {
      if (place_of(node.operands.front(), part) == std::pair(node.type.shape, view->map))
        return part;
    }
    return std::nullopt;
  }

  NodeId part_of(Graph& result, NodeId id, std::span<const NodeId> operands, int part) const {
    const Node& node = graph_[id];
    if (node.is<prim::Concat>()) return operands[part];
    const auto [shape, index] = place_of(id, part);
    std::vector<NodeId> own;
    for (size_t position = 0; const NodeId operand : node.operands) {
      const bool is_alike = joined_[operand] && joined_[operand]->concat == joined_[id]->concat;
      own.push_back(is_alike ? parts_.at(operand).at(part)
                             : ops::view({result, operands[position]}, shape, index).id());
      ++position;
    }
    return result.add(node.primitive, own, {node.type.dtype, shape});
  }

  const Graph& graph_;
  std::vector<std::optional<Joined>> joined_;  ///< By node.
  std::set<NodeId> peeled_;                    ///< Concats.
  std::map<NodeId, std::array<NodeId, 2>> parts_;
};

}  // namespace

Graph peel_sinks(Graph graph) {
  SinkPeeler peeler(graph);
  if (!peeler.has_work()) return graph;
  return rebuild(graph, std::bind_front(&SinkPeeler::rewrite, &peeler));
}

}  // namespace frit::impl
