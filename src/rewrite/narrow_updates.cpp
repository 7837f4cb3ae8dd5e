#include "rewrite/narrow_updates.hpp"

#include <algorithm>
#include <map>

#include "graph/rebuild.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

/// A result that is `base` but for some elements. There is one update for each point of `shape`.
struct Patch {
  NodeId base = 0;
  Shape shape;
  NodeId values = 0;
  prim::View read;  ///< Where each update lies in `values`.
  Index place;      ///< Where it goes in `base`.
  /// By axis of `base`: the node that holds the coordinate, where `place` does not.
  std::map<int, NodeId> indices;
  std::optional<Op> combine;
};

/// A node under the views that only rearrange it, and where `index` leads in it.
struct Origin {
  NodeId node = 0;
  Index index;
};

Origin look_through_views(const Graph& graph, Origin origin, std::optional<NodeId> stop = {}) {
  while (origin.node != stop) {
    const auto* view = graph[origin.node].as<prim::View>();
    if (view == nullptr || view->fill) break;
    origin = {graph[origin.node].operands.front(), compose(view->map, origin.index)};
  }
  return origin;
}

Patch scatter_patch(const Graph& graph, const Node& node, const prim::Scatter& scatter) {
  Patch patch{.base = node.operands[0], .values = node.operands[1], .combine = scatter.combine};
  patch.shape = graph[patch.values].type.shape;
  patch.read.map = identity_index(patch.shape);
  for (const int axis : scatter.axes) {
    if (axis == prim::kIndexed) {
      const NodeId index = node.operands[2 + patch.indices.size()];
      patch.indices.emplace(patch.place.size(), index);
    }
    patch.place.push_back(axis == prim::kIndexed ? 0 : patch.read.map[axis]);
  }
  return patch;
}

/// The first corner of the box in which `mask` is true, if it is that kind of view.
std::optional<Index> box_corner(const Graph& graph, const Node& mask) {
  const auto* view = mask.as<prim::View>();
  if (view == nullptr || view->fill != Scalar::lowest(DType::Bool) ||
      view->map.size() != mask.type.shape.size() ||
      !std::ranges::all_of(view->conditions, provably_nonnegative)) {
    return std::nullopt;
  }
  const auto* inside = graph[mask.operands.front()].as<prim::Fill>();
  if (inside == nullptr || inside->value != Scalar::highest(DType::Bool)) return std::nullopt;
  Index corner = identity_index(mask.type.shape);
  for (size_t axis = 0; axis < corner.size(); ++axis) corner[axis] = corner[axis] - view->map[axis];
  if (std::ranges::any_of(corner, &Expr::has_indices)) return std::nullopt;
  return corner;
}

/// The part of the box that lies inside the base.
Patch box_patch(const Graph& graph, const Node& select, const Index& corner, const Shape& box) {
  Patch patch{.base = select.operands[2], .values = select.operands[1]};
  for (int axis = 0; axis < std::ssize(corner); ++axis) {
    const Expr first = max(corner[axis], 0);
    const Expr end = min(corner[axis] + box[axis], select.type.shape[axis]);
    patch.shape.push_back(max(end - first, 0));
    patch.place.push_back(first + Expr::index(axis, patch.shape.back()));
  }
  // With a fill, nothing has to be proven about the places.
  patch.read = {.map = patch.place, .fill = Scalar::from_bits(graph[patch.base].type.dtype, 0)};
  return patch;
}

/// Moves `patch`, whose base is a view of `whole`, onto `whole`. An index that is loaded must range
/// over a whole axis there too, or else one that is out of range would pass its check.
std::optional<Patch> lifted(const Graph& graph, Patch patch, NodeId whole) {
  const Shape& part = graph[patch.base].type.shape;
  const Index own = identity_index(part);
  const Index map = look_through_views(graph, {patch.base, own}, whole).index;
  std::map<int, NodeId> indices;
  for (const auto& [axis, node] : patch.indices) {
    const auto follows = [slot = axis](const Expr& coordinate) {
      return std::ranges::count(index_slots(coordinate), slot) > 0;
    };
    if (std::ranges::count_if(map, follows) != 1) return std::nullopt;
    const auto outer = static_cast<int>(std::ranges::find_if(map, follows) - map.begin());
    if (map[outer] != own[axis] || graph[whole].type.shape[outer] != part[axis]) {
      return std::nullopt;
    }
    indices.emplace(outer, node);
  }
  patch.base = whole;
  patch.place = compose(map, patch.place);
  patch.indices = std::move(indices);
  return patch;
}

std::optional<Patch> find_patch(const Graph& graph, NodeId id, int depth = 0);

/// For a box whose new values are its old ones with a patch, as in `cache[layer][:, row] = x`.
std::optional<Patch> nested_patch(const Graph& graph, const Node& select, const Index& corner,
                                  const Shape& box, int depth) {
  constexpr int kDeepestNesting = 32;  // Bounds the recursion. A deeper box is written whole.
  if (depth == kDeepestNesting) return std::nullopt;
  const Node& spread = graph[select.operands[1]];
  const auto* view = spread.as<prim::View>();
  if (view == nullptr || graph[spread.operands.front()].type.shape != box ||
      view->map != graph[select.operands[0]].as<prim::View>()->map ||
      !std::ranges::all_of(view->conditions, provably_nonnegative)) {
    return std::nullopt;
  }
  Index place = identity_index(box);
  const Origin values = look_through_views(graph, {spread.operands.front(), place});
  const std::optional<Patch> inner = find_patch(graph, values.node, depth + 1);
  if (!inner || element_count(graph[values.node].type.shape) != element_count(box)) {
    return std::nullopt;
  }
  const NodeId whole = select.operands[2];
  const Origin old = look_through_views(graph, {inner->base, values.index}, whole);
  for (size_t axis = 0; axis < place.size(); ++axis) place[axis] = place[axis] + corner[axis];
  return old.node == whole && old.index == place ? lifted(graph, *inner, whole) : std::nullopt;
}

std::optional<Patch> find_patch(const Graph& graph, NodeId id, int depth) {
  const Node& node = graph[id];
  if (const auto* scatter = node.as<prim::Scatter>()) return scatter_patch(graph, node, *scatter);
  if (node.op() != Op::Select) return std::nullopt;
  const Node& mask = graph[node.operands[0]];
  const std::optional<Index> corner = box_corner(graph, mask);
  if (!corner || corner->empty()) return std::nullopt;
  const Shape& box = graph[mask.operands.front()].type.shape;
  const std::optional<Patch> nested = nested_patch(graph, node, *corner, box, depth);
  return nested ? *nested : box_patch(graph, node, *corner, box);
}

/// By node, the patches that lead from the input of `update` to its result and are no scatters yet.
std::map<NodeId, Patch> patches_of(const Graph& graph, const GraphOutput& update) {
  // A scatter runs in order along its indexed axes, so it only pays for a small part.
  constexpr double kLargestShare = 0.25;
  const NodeId input = graph.inputs()[update.reuses.value()].node;
  const double elements = estimate(element_count(graph[input].type.shape));
  std::map<NodeId, Patch> patches;
  for (NodeId id = update.node; id != input;) {
    const std::optional<Patch> patch = find_patch(graph, id);
    if (!patch) return {};
    if (!graph[id].is<prim::Scatter>()) {
      const bool is_small = estimate(element_count(patch->shape)) <= kLargestShare * elements;
      if (!is_small && patch->indices.empty()) return {};
      patches.emplace(id, *patch);
    }
    id = patch->base;
  }
  return patches;
}

/// For each axis of the base, the axis of the updates that it follows, or else `kIndexed`.
std::vector<int> scatter_axes(const Patch& patch) {
  const Index own = identity_index(patch.shape);
  std::vector<int> axes;
  for (const Expr& coordinate : patch.place) {
    const auto followed = std::ranges::find(own, coordinate);
    const bool follows = followed != own.end() && coordinate.has_indices();
    axes.push_back(follows ? static_cast<int>(followed - own.begin()) : prim::kIndexed);
  }
  // A scatter has at least one index.
  if (std::ranges::count(axes, prim::kIndexed) == 0) {
    const auto length = [&](int axis) { return estimate(patch.shape[axis]); };
    *std::ranges::min_element(axes, {}, length) = prim::kIndexed;
  }
  return axes;
}

NodeId add_scatter(Graph& result, const Patch& patch, std::span<const NodeId> new_ids) {
  const std::vector<int> axes = scatter_axes(patch);
  std::vector<NodeId> indices;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis] != prim::kIndexed) continue;
    const auto loaded = patch.indices.find(axis);
    indices.push_back(loaded != patch.indices.end() ? new_ids[loaded->second]
                                                    : result.iota(patch.place[axis], patch.shape));
  }
  const NodeId updates = result.view(new_ids[patch.values], patch.shape, patch.read);
  return result.scatter(new_ids[patch.base], updates, indices, {axes, patch.combine});
}

}  // namespace

Graph narrow_updates(Graph graph) {
  std::map<NodeId, Patch> patches;
  for (const GraphOutput& output : graph.outputs()) {
    if (output.reuses) patches.merge(patches_of(graph, output));
  }
  if (patches.empty()) return graph;
  std::vector<NodeId> new_ids(graph.node_count());
  return rebuild(graph, [&](Graph& result, NodeId old, std::span<const NodeId> operands) {
    const Node& node = graph[old];
    if (node.is<prim::Input>()) return new_ids[old] = operands.front();
    if (patches.contains(old)) return new_ids[old] = add_scatter(result, patches.at(old), new_ids);
    return new_ids[old] = result.add(node.primitive, {operands.begin(), operands.end()}, node.type);
  });
}

}  // namespace frit::impl
