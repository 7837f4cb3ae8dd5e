#include "rewrite/products/few_filters.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/rebuild.hpp"
#include "ops/elementwise.hpp"
#include "ops/sliding.hpp"
#include "ops/views.hpp"
#include "rewrite/products/sliding_view.hpp"
#include "rewrite/products/viewed.hpp"

namespace frit::impl {
namespace {

/// Splits a convolution in two at `first`: the taps along the axes of the window from that one on
/// become filters, and those before it stay in the depth.
class TapSplit {
 public:
  TapSplit(const products::SlidingView& windows, ops::Value weights, int first)
      : windows_(windows), weights_(weights), first_(first), rank_(windows.window_rank()) {}

  /// In multiply-adds of one element, with the lanes that stay empty.
  [[nodiscard]] double cost(const Target& target) const {
    const FewFiltersTuning& rates = target.tuning.few_filters.value();
    const double each = product_cost(target);
    const double lanes = target.float_lanes();
    const double filters = estimate(weights_.size(1) * element_count(moved_taps()));
    const double depth = estimate(element_count(depth_shape()));
    const double places = estimate(element_count(places_shape()));
    const double products = each * std::ceil(filters / lanes) * lanes * depth;
    if (first_ == rank_) return places * products;
    return (places * (products + (filters * rates.stored_cost))) + rates.kernel_cost;
  }

  /// [group, batch, places..., filter]
  [[nodiscard]] ops::Value convolved(prim::Contract axes) const {
    axes.batch_axes = rank_ + 1;
    axes.depth_axes = first_ + 1;
    Graph& graph = weights_.graph();
    // The places are its columns, and so neighbours in memory: the sum then needs no gathers.
    const ops::Value shares(graph, graph.add(axes, {filters().id(), image().id()}));
    const Shape shape = ops::joined({ops::part_of(windows_.shape, 0, windows_.channel_axis()),
                                     {weights_.size(1)},
                                     moved_taps()});
    const Index index = identity_index(shape);
    Index place = ops::part_of(index, 0, windows_.channel_axis());
    std::vector<int> summed;
    for (int axis = first_; axis < rank_; ++axis) {
      summed.push_back(windows_.channel_axis() + 1 + axis - first_);
      Expr& coordinate = place[products::SlidingView::kFirstPlace + axis];
      coordinate = coordinate + (index[summed.back()] * windows_.dilations[axis]);
    }
    const Index map = ops::joined({ops::part_of(place, 0, axes.batch_axes),
                                   ops::part_of(index, windows_.channel_axis()),
                                   {place.back()}});
    return {graph, graph.reduce(Reduction::FixedSum, ops::view(shares, shape, map).id(), summed)};
  }

 private:
  /// One instruction takes a whole word of narrow factors.
  [[nodiscard]] double product_cost(const Target& target) const {
    const DType type = windows_.image.dtype();
    const bool has_words = is_integer(type) || target.find_vector_dot({type, type}) != nullptr;
    return has_words ? std::min(bit_width(type) / 32.0, 1.0) : 1;
  }

  [[nodiscard]] Shape moved_taps() const {
    return ops::part_of(windows_.shape, windows_.channel_axis() + 1 + first_);
  }

  /// [channel, the taps that stay]
  [[nodiscard]] Shape depth_shape() const {
    return ops::part_of(windows_.shape, windows_.channel_axis(), first_ + 1);
  }

  /// [group, batch, places...], as far as the moved taps reach.
  [[nodiscard]] Shape places_shape() const {
    Shape shape = ops::part_of(windows_.shape, 0, windows_.channel_axis());
    for (int axis = first_; axis < rank_; ++axis) {
      shape[products::SlidingView::kFirstPlace + axis] =
          windows_.places(axis) + ((windows_.taps(axis) - 1) * windows_.dilations[axis]);
    }
    return shape;
  }

  /// [group, batch, places..., channel, the taps that stay]
  [[nodiscard]] ops::Value image() const {
    const Shape shape = ops::joined({places_shape(), depth_shape()});
    const Index at = ops::joined({identity_index(shape), Index(rank_ - first_, 0)});
    const prim::View& whole = windows_.view;
    prim::View view{compose(whole.map, at), whole.fill, compose(whole.conditions, at)};
    for (int axis = first_; axis < rank_; ++axis) {
      if (windows_.places(axis).bounds().min > 0) continue;
      // Without a single window, the taps would reach past the real image.
      view.conditions.push_back(windows_.places(axis) - 1);
      view.fill = view.fill.value_or(ops::zero_like(windows_.image));
    }
    return cast(products::apply({shape, view}, windows_.image), weights_.dtype());
  }

  /// [group, batch, all places but the last, filter, the moved taps, channel, the taps that stay]
  [[nodiscard]] ops::Value filters() const {
    const int batch = rank_ + 1;
    const Shape shape = ops::joined(
        {ops::part_of(places_shape(), 0, batch), {weights_.size(1)}, moved_taps(), depth_shape()});
    const Index index = identity_index(shape);
    const int moved = rank_ - first_;
    return ops::view(weights_, shape,
                     ops::joined({{index[0], index[batch]},
                                  ops::part_of(index, batch + 1 + moved),
                                  ops::part_of(index, batch + 1, moved)}));
  }

  const products::SlidingView& windows_;
  ops::Value weights_;
  int first_;
  int rank_;
};

bool has_static_taps(const products::SlidingView& windows) {
  return element_count(ops::part_of(windows.shape, windows.channel_axis() + 1)).as_constant() > 0;
}

/// The `first` of the fastest split of `contract`, or none if the plain product is about as fast.
std::optional<int> choose_split(const prim::Contract& contract, ops::Value left, ops::Value weights,
                                const Target& target) {
  const FewFiltersTuning& rates = target.tuning.few_filters.value();
  const auto windows = products::as_sliding_view(contract, left, weights);
  if (!windows || !has_static_taps(*windows) || windows->shape.front() != 1 ||
      estimate(windows->shape[windows->channel_axis()]) < rates.least_channels) {
    return std::nullopt;
  }
  const int rank = windows->window_rank();
  double least = rates.most_share * TapSplit(*windows, weights, rank).cost(target);
  std::optional<int> best;
  for (int first = 0; first < rank; ++first) {
    const double cost = TapSplit(*windows, weights, first).cost(target);
    if (cost >= least) continue;
    least = cost;
    best = first;
  }
  return best;
}

}  // namespace

Graph make_taps_filters(Graph graph, const Target& target) {
  if (!target.tuning.few_filters) return graph;
  std::map<NodeId, int> splits;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const auto* contract = graph[id].as<prim::Contract>();
    if (contract == nullptr) continue;
    const std::vector<NodeId>& factors = graph[id].operands;
    if (const auto first =
            choose_split(*contract, {graph, factors[0]}, {graph, factors[1]}, target))
      splits.emplace(id, *first);
  }
  if (splits.empty()) return graph;
  const auto rewrite = [&](Graph& result, NodeId id,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    if (!splits.contains(id)) return std::nullopt;
    const auto& contract = std::get<prim::Contract>(graph[id].primitive);
    const ops::Value weights(result, operands[1]);
    const auto windows = products::as_sliding_view(contract, {result, operands[0]}, weights);
    if (!windows) return std::nullopt;
    return TapSplit(*windows, weights, splits.at(id)).convolved(contract).id();
  };
  return rebuild_with_same_requirements(graph, rewrite);
}

}  // namespace frit::impl
