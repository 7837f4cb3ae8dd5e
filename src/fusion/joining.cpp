#include "fusion/joining.hpp"

#include <algorithm>
#include <set>

#include "fusion/heuristics.hpp"

namespace frit::impl::fusion {
namespace {

std::optional<std::vector<int>> covering_axes(const Group& group, const Node& node,
                                              const Access& access) {
  if (!access.guards.empty()) return std::nullopt;
  return group.domain.covering_axes(access.index, node.type.shape);
}

/// Whether a reduction over `extents` would run over exactly the inner axes that `domain` has.
bool spans_inner_axes(const Domain& domain, const Shape& extents) {
  Domain extended = domain;
  const Expr position = flatten(extended.bind_inner(extents), extents);
  return index_slots(position) == domain.slots(/*parallel=*/false);
}

/// Whether no axis of the group runs over both the rows and the columns of a contraction.
bool separates_factors(const Graph& graph, const Node& contract, const Index& index) {
  const auto slots_of = [](std::span<const Expr> coordinates) {
    std::set<int> slots;
    for (const Expr& coordinate : coordinates) {
      for (const int slot : index_slots(coordinate)) slots.insert(slot);
    }
    return slots;
  };
  const size_t first_column = first_column_axis(graph, contract);
  const std::set<int> rows = slots_of(std::span(index).first(first_column));
  return std::ranges::none_of(slots_of(std::span(index).subspan(first_column)),
                              [&](int slot) { return rows.contains(slot); });
}

std::optional<Refusal> obstacle_to_contraction(const Group& group, std::span<const int> axes,
                                               StageRequest request) {
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (!std::ranges::includes(axes, parallel)) return Refusal::Reread;
  if (group.contractions >= kMaxContractions) return Refusal::KernelFull;
  // Scores are computed for a block of keys at a time, inside the loops of their softmax.
  if (request.role == Role::Weight && !request.attends) return std::nullopt;
  if (axes.size() > parallel.size()) return Refusal::OwnTiles;
  if (group.stages.empty()) return std::nullopt;
  const bool only_multiplies = std::ssize(group.stages) == group.contractions && !group.attends;
  if (request.split || group.split) return Refusal::FewRows;
  return only_multiplies && !request.attends ? std::nullopt : std::optional(Refusal::OwnTiles);
}

std::optional<Refusal> obstacle_to_reduction(const Group& group, const std::vector<int>& axes,
                                             const Shape& extents, StageRequest request) {
  const bool takes_softmax = group.attends && !group.recomputes;
  if (group.contractions > 0 && !takes_softmax) return Refusal::OwnTiles;
  // Only the first stage can turn parallel axes into inner ones.
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  const bool is_first = group.stages.empty();
  const bool narrows = axes != parallel;
  if (narrows && !(is_first && std::ranges::includes(parallel, axes))) return Refusal::OtherAxes;

  if (request.split || group.split) {
    // Totals exist only in the second phase, which has no loops over the rows.
    const bool shares_phases =
        group.split && !request.inside_stage && spans_inner_axes(group.domain, extents);
    const bool fits = is_first ? !narrows : shares_phases;
    if (!fits) return request.split ? Refusal::FewRows : Refusal::OtherAxes;
  }
  if (narrows && is_starved(group.domain, axes)) return Refusal::WouldSerialize;
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> obstacle_to_write(const Group& group, const Node& node,
                                         const Access& access) {
  if (runs_in_order(group)) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, node, access);
  if (!axes) return Refusal::OtherIndexing;
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (!std::ranges::includes(*axes, parallel)) return Refusal::Reread;
  const bool fits_a_phase = *axes == parallel || axes->size() == group.domain.axes().size();
  if (group.split && !fits_a_phase) return Refusal::OtherAxes;
  return std::nullopt;
}

std::optional<Refusal> obstacle_to_stage(const Graph& graph, const Group& group, const Node& node,
                                         const Access& access, StageRequest request) {
  if (runs_in_order(group)) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, node, access);
  if (!axes) return Refusal::OtherIndexing;
  const Shape extents = reduced_extents(graph, node);
  if (std::ssize(group.stages) >= kMaxStages ||
      std::ssize(group.domain.axes()) + std::ssize(extents) > kMaxAxes) {
    return Refusal::KernelFull;
  }
  if (node.is<prim::Reduce>()) {
    return obstacle_to_reduction(group, *axes, extents, request);
  }
  if (!separates_factors(graph, node, access.index)) return Refusal::OtherIndexing;
  return obstacle_to_contraction(group, *axes, request);
}

}  // namespace frit::impl::fusion
