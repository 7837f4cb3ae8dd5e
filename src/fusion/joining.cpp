#include "fusion/joining.hpp"

#include <algorithm>

#include "fusion/heuristics.hpp"

namespace frit::impl::fusion {
namespace {

std::optional<std::vector<int>> covering_axes(const Group& group, const Node& node,
                                              const Access& access) {
  if (!access.guards.empty()) return std::nullopt;
  return group.domain.covering_axes(access.index, node.type.shape);
}

/// Whether no axis of `domain` runs over both some coordinates and the others.
bool are_separate(const Domain& domain, std::span<const Expr> some, std::span<const Expr> others) {
  const std::vector<int> slots = domain.slots_in(some);
  return std::ranges::find_first_of(slots, domain.slots_in(others)) == slots.end();
}

std::optional<Refusal> obstacle_to_contraction(const Group& group, std::span<const int> axes,
                                               StageRequest request) {
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (!std::ranges::includes(axes, parallel)) return Refusal::Reread;
  if (group.contracts() && group.stages.size() >= kMaxContractions) return Refusal::KernelFull;
  // Scores are computed for a block of keys at a time, inside the loops of their chain.
  if (request.role == Role::Weight && !request.chains) return std::nullopt;
  if (axes.size() > parallel.size()) return Refusal::OwnTiles;
  const bool fits = group.stages.empty() || (group.is<form::Products>() && !request.chains);
  return fits ? std::nullopt : std::optional(Refusal::OwnTiles);
}

std::optional<Refusal> obstacle_to_reduction(const Tuning& tuning, const Group& group,
                                             const std::vector<int>& axes) {
  if (group.contracts()) return Refusal::OwnTiles;
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (axes == parallel) return std::nullopt;
  // Only the first stage can turn parallel axes into inner ones.
  if (!group.stages.empty() || !std::ranges::includes(parallel, axes)) return Refusal::OtherAxes;
  return is_starved(tuning, group.domain, axes) ? std::optional(Refusal::WouldSerialize)
                                                : std::nullopt;
}

/// A scan or a sort along `axis` takes a group of maps, which then run on each result as it comes.
std::optional<Refusal> obstacle_to_ordered(const Group& group, const Node& node, Index index,
                                           int axis) {
  const Domain& domain = group.domain;
  if (!group.stages.empty() || domain.slots_in(index).size() != domain.axes().size()) {
    return Refusal::Ordered;
  }
  const Index along{index[axis]};
  index.erase(index.begin() + axis);
  if (!are_separate(domain, along, index)) return Refusal::Ordered;
  // A scan visits its axes in their own order.
  const std::vector<int> slots = domain.slots_in(along);
  Expr position = 0;
  for (const Domain::Axis& each : domain.axes()) {
    if (std::ranges::count(slots, each.slot) > 0)
      position = (position * each.extent) + each.index();
  }
  return node.is<prim::Sort>() || position == along.front() ? std::nullopt
                                                            : std::optional(Refusal::Ordered);
}

}  // namespace

std::optional<Refusal> obstacle_to_write(const Group& group, const Node& node,
                                         const Access& access) {
  if (runs_in_order(group)) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, node, access);
  if (!axes) return Refusal::OtherIndexing;
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (!std::ranges::includes(*axes, parallel)) return Refusal::Reread;
  if (varies_along_chain(group, access.index)) return Refusal::OwnTiles;
  return std::nullopt;
}

std::optional<Refusal> obstacle_to_stage(const Graph& graph, const Tuning& tuning,
                                         const Group& group, const Node& node, const Access& access,
                                         StageRequest request) {
  if (runs_in_order(group)) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, node, access);
  if (!axes) return Refusal::OtherIndexing;
  const Shape extents = reduced_extents(graph, node);
  if (std::ssize(group.stages) >= kMaxStages ||
      std::ssize(group.domain.axes()) + std::ssize(extents) > kMaxAxes) {
    return Refusal::KernelFull;
  }
  if (node.is<prim::Reduce>()) return obstacle_to_reduction(tuning, group, *axes);
  if (const auto axis = ordered_axis(node))
    return obstacle_to_ordered(group, node, access.index, *axis);
  const std::span<const Expr> index = access.index;
  const size_t first_column = first_column_axis(graph, node);
  if (!are_separate(group.domain, index.first(first_column), index.subspan(first_column))) {
    return Refusal::OtherIndexing;
  }
  return obstacle_to_contraction(group, *axes, request);
}

}  // namespace frit::impl::fusion
