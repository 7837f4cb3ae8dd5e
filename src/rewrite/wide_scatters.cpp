#include "rewrite/wide_scatters.hpp"

#include <algorithm>
#include <vector>

#include "graph/rebuild.hpp"

namespace frit::impl {
namespace {

/// Converting a base of fewer elements takes less time than the launches that would avoid it.
constexpr double kLeastSparseBase = 1 << 18;
/// An update costs about this many times as much as converting one element of the base.
constexpr double kUpdateCost = 8;

/// The axes of the updates that the base does not follow. Only along these can two updates meet.
std::vector<int> colliding_axes(const prim::Scatter& scatter, const Shape& updates) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(updates); ++axis) {
    if (std::ranges::count(scatter.axes, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

bool needs_widening(const Graph& graph, const Node& node, bool has_atomics) {
  const auto* scatter = node.as<prim::Scatter>();
  if (scatter == nullptr || !scatter->combine || bit_width(node.type.dtype) >= 32) return false;
  const Shape& updates = graph[node.operands[1]].type.shape;
  Expr meeting = 1;
  for (const int axis : colliding_axes(*scatter, updates)) meeting = meeting * updates[axis];
  const bool rounds =
      is_float(node.type.dtype) && (scatter->combine == Op::Add || scatter->combine == Op::Mul);
  return (rounds && meeting.bounds().max > 1) ||
         (has_atomics && estimate(meeting) >= kLeastParallelUpdates);
}

/// One narrow scatter, to be written again in `graph`.
class WideScatter {
 public:
  WideScatter(Graph& graph, const prim::Scatter& scatter, std::span<const NodeId> operands)
      : graph_(graph),
        scatter_(scatter),
        base_(operands[0]),
        updates_(operands[1]),
        indices_(operands.subspan(2)),
        type_(graph[base_].type),
        shape_(graph[updates_].type.shape),
        colliding_(colliding_axes(scatter, shape_)) {}

  [[nodiscard]] NodeId build() const {
    const double elements = estimate(element_count(type_.shape));
    const double sparse_cost = (kUpdateCost * estimate(element_count(shape_))) +
                               (2 * estimate(element_count(table_shape())));
    return elements >= kLeastSparseBase && sparse_cost < elements ? in_touched_elements()
                                                                  : in_whole_base();
  }

 private:
  [[nodiscard]] NodeId wide(NodeId id) const {
    return graph_.cast(id, is_float(type_.dtype) ? DType::F32 : DType::I32);
  }

  [[nodiscard]] NodeId in_whole_base() const {
    return graph_.cast(graph_.scatter(wide(base_), wide(updates_), indices_, scatter_),
                       type_.dtype);
  }

  /// For a few rows of a large table, as in an embedding's gradient. Each update gets a wide copy
  /// of its element of the base. Updates that meet all accumulate in the copy of the last of them,
  /// and the totals then replace the old elements.
  [[nodiscard]] NodeId in_touched_elements() const {
    const Shape meeting = along_colliding(shape_);
    Shape copies_shape{element_count(meeting)};
    std::vector<int> copies_axes{prim::kIndexed};
    const Index own_update = unflatten(Expr::index(0, copies_shape.front()), meeting);
    Index update;
    for (int axis = 0, taken = 0; axis < std::ssize(shape_); ++axis) {
      if (collides(axis)) {
        update.push_back(own_update[taken++]);
        continue;
      }
      update.push_back(Expr::index(static_cast<int>(copies_shape.size()), shape_[axis]));
      copies_shape.push_back(shape_[axis]);
      copies_axes.push_back(axis);
    }
    const NodeId old = wide(graph_.gather(base_, indices_, scatter_.axes));
    const NodeId copies = graph_.view(old, copies_shape, {.map = update});
    const std::vector<NodeId> last{last_updates()};
    const NodeId totals =
        graph_.scatter(copies, wide(updates_), last, {copies_axes, scatter_.combine});
    const NodeId rounded = graph_.cast(graph_.gather(totals, last, copies_axes), type_.dtype);
    return graph_.scatter(base_, rounded, indices_, {scatter_.axes});
  }

  /// For each update, the number of the last one that goes to the same element.
  [[nodiscard]] NodeId last_updates() const {
    Shape shape = shape_;
    Index in_row = identity_index(shape_);
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (!is_along_rows(axis)) continue;
      shape[axis] = min(shape[axis], 1);
      in_row[axis] = 0;
    }
    const Index own = identity_index(shape);
    std::vector<NodeId> indices;
    for (const NodeId index : indices_) indices.push_back(graph_.view(index, shape, {.map = own}));
    const NodeId numbers =
        graph_.iota(flatten(along_colliding(own), along_colliding(shape)), shape);
    const NodeId blank = graph_.fill(Scalar::from_int(DType::I64, 0), table_shape());
    const NodeId table = graph_.scatter(blank, numbers, indices, {scatter_.axes});
    return graph_.view(graph_.gather(table, indices, scatter_.axes), shape_, {.map = in_row});
  }

  /// That of the base, with one entry for each row that the indices can name.
  [[nodiscard]] Shape table_shape() const {
    Shape shape = type_.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int followed = scatter_.axes[axis];
      if (followed != prim::kIndexed && is_along_rows(followed)) shape[axis] = 1;
    }
    return shape;
  }

  [[nodiscard]] bool collides(int axis) const { return std::ranges::count(colliding_, axis) > 0; }

  /// Whether the base follows `axis` of the updates, and the indices are broadcast along it.
  [[nodiscard]] bool is_along_rows(int axis) const {
    return !collides(axis) && std::ranges::all_of(indices_, [&](NodeId index) {
      return is_broadcast_along(index, axis);
    });
  }

  [[nodiscard]] bool is_broadcast_along(NodeId id, int axis) const {
    const Node& node = graph_[id];
    if (const auto* view = node.as<prim::View>()) {
      return !view->fill && std::ranges::all_of(view->map, [&](const Expr& coordinate) {
        return coefficient_of(coordinate, axis) == 0;
      });
    }
    return node.is<prim::Fill>();
  }

  [[nodiscard]] std::vector<Expr> along_colliding(std::span<const Expr> entries) const {
    std::vector<Expr> taken;
    for (const int axis : colliding_) taken.push_back(entries[axis]);
    return taken;
  }

  Graph& graph_;
  const prim::Scatter& scatter_;
  NodeId base_;
  NodeId updates_;
  std::span<const NodeId> indices_;
  TensorType type_;  ///< Of the base.
  Shape shape_;      ///< Of the updates.
  std::vector<int> colliding_;
};

}  // namespace

Graph widen_scatters(Graph graph, const Target& target) {
  const auto is_narrow = [&](NodeId id) {
    return needs_widening(graph, graph[id], target.has_atomics);
  };
  NodeId first = 0;
  while (first < graph.node_count() && !is_narrow(first)) ++first;
  if (first == graph.node_count()) return graph;
  return rebuild(graph, [&](Graph& result, NodeId id, std::span<const NodeId> operands) {
    if (!is_narrow(id)) return std::optional<NodeId>();
    return std::optional(WideScatter(result, *graph[id].as<prim::Scatter>(), operands).build());
  });
}

}  // namespace frit::impl
