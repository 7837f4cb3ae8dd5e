#include "rewrite/select_ranks.hpp"

#include <algorithm>
#include <map>

#include "graph/rebuild.hpp"
#include "ops/views.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

/// What is read of one sort's ranks. Both ends are inside.
struct ReadRanks {
  std::optional<Expr> first;
  std::optional<Expr> last;
  bool may_be_all = false;
};

class RankNarrower {
 public:
  explicit RankNarrower(const Graph& graph) : graph_(graph), sorts_(graph.node_count()) {
    const std::vector<bool> live = graph.live_nodes();
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      if (live[id]) visit(id);
    }
    for (const GraphOutput& output : graph.outputs()) read_all_of(output.node);
    std::erase_if(reads_, [&](const auto& entry) {
      const auto& [sort, read] = entry;
      return read.may_be_all || provably_le(graph[sort].type.shape[axis_of(sort)], count_of(read));
    });
  }

  [[nodiscard]] bool has_work() const { return !reads_.empty(); }

  [[nodiscard]] std::optional<NodeId> rewrite(Graph& result, NodeId id,
                                              std::span<const NodeId> operands) const {
    const Node& node = graph_[id];
    if (const auto* view = node.as<prim::View>()) {
      const std::optional<NodeId> sort = sorts_[node.operands.front()];
      if (!sort || !reads_.contains(*sort)) return std::nullopt;
      prim::View shifted = *view;
      Expr& rank = shifted.map[axis_of(*sort)];
      rank = rank - reads_.at(*sort).first.value();
      return result.view(operands.front(), node.type.shape, std::move(shifted));
    }
    if (!sorts_[id] || !reads_.contains(*sorts_[id])) return std::nullopt;
    return narrowed(result, id, operands);
  }

 private:
  static Expr count_of(const ReadRanks& read) { return read.last.value() - read.first.value() + 1; }
  [[nodiscard]] int axis_of(NodeId sort) const { return ordered_axis(graph_[sort]).value(); }

  /// From this one on, the operands of a map or a gather have its own shape.
  static size_t first_elementwise(const Node& node) { return node.is<prim::Gather>() ? 1 : 0; }

  /// The sort whose ranks `node` has along the same axis, element by element.
  [[nodiscard]] std::optional<NodeId> inherited_sort(const Node& node) const {
    const auto* gather = node.as<prim::Gather>();
    if (gather == nullptr && !node.is<prim::Map>()) return std::nullopt;
    for (const NodeId operand : std::span(node.operands).subspan(first_elementwise(node))) {
      const std::optional<NodeId> sort = sorts_[operand];
      if (sort && (gather == nullptr || std::ranges::count(gather->axes, axis_of(*sort)) == 0)) {
        return sort;
      }
    }
    return std::nullopt;
  }

  void visit(NodeId id) {
    const Node& node = graph_[id];
    if (const auto* view = node.as<prim::View>(); view != nullptr && !view->fill) {
      if (const std::optional<NodeId> sort = sorts_[node.operands.front()]) {
        read_ranks(reads_[*sort], view->map[axis_of(*sort)]);
      }
      return;
    }
    const std::optional<NodeId> inherited = inherited_sort(node);
    for (size_t position = 0; const NodeId operand : node.operands) {
      if (position++ < first_elementwise(node) || sorts_[operand] != inherited)
        read_all_of(operand);
    }
    sorts_[id] = node.is<prim::Sort>() ? id : inherited;
  }

  void read_all_of(NodeId id) {
    if (sorts_[id]) reads_[*sorts_[id]].may_be_all = true;
  }

  static void read_ranks(ReadRanks& read, const Expr& rank) {
    const std::optional<Expr> first = lower_bound(rank);
    const std::optional<Expr> last = upper_bound(rank);
    read.may_be_all |= !first || !last;
    if (read.may_be_all) return;
    read.first = min(*first, read.first.value_or(*first));
    read.last = max(*last, read.last.value_or(*last));
  }

  [[nodiscard]] NodeId narrowed(Graph& result, NodeId id, std::span<const NodeId> operands) const {
    const Node& node = graph_[id];
    const NodeId sort = sorts_[id].value();
    const ReadRanks& read = reads_.at(sort);
    const int axis = axis_of(sort);
    TensorType type = node.type;
    type.shape[axis] = max(count_of(read), 0);
    std::vector<NodeId> narrow(operands.begin(), operands.end());
    if (id == sort) return result.add(prim::Sort{axis, read.first}, narrow, type);
    Index index = identity_index(type.shape);
    index[axis] = index[axis] + read.first.value();
    for (size_t position = first_elementwise(node); position < narrow.size(); ++position) {
      if (sorts_[node.operands[position]] == sort) continue;
      narrow[position] = ops::view({result, narrow[position]}, type.shape, index).id();
    }
    return result.add(node.primitive, narrow, type);
  }

  const Graph& graph_;
  /// By node: itself if it sorts, or the inherited sort.
  std::vector<std::optional<NodeId>> sorts_;
  std::map<NodeId, ReadRanks> reads_;  ///< By sort.
};

}  // namespace

Graph select_ranks(Graph graph) {
  const RankNarrower narrower(graph);
  if (!narrower.has_work()) return graph;
  return rebuild_with_same_requirements(graph, std::bind_front(&RankNarrower::rewrite, &narrower));
}

}  // namespace frit::impl
