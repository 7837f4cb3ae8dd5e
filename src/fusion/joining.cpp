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

/// Whether a reduction over `extents` would run over exactly the inner axes that `domain` has.
bool spans_inner_axes(const Domain& domain, const Shape& extents) {
  Domain extended = domain;
  const Expr position = flatten(extended.bind_inner(extents), extents);
  return index_slots(position) == domain.slots(/*parallel=*/false);
}

}  // namespace

std::optional<Refusal> obstacle_to_write(const Group& group, const Node& node,
                                         const Access& access) {
  if (group.scatter) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, node, access);
  if (!axes) return Refusal::OtherIndexing;
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  if (!std::ranges::includes(*axes, parallel)) return Refusal::Reread;
  const bool fits_a_phase = *axes == parallel || axes->size() == group.domain.axes().size();
  if (group.split && !fits_a_phase) return Refusal::OtherAxes;
  return std::nullopt;
}

std::optional<Refusal> obstacle_to_stage(const Graph& graph, const Group& group, const Node& reduce,
                                         const Access& access, StageRequest request) {
  if (group.scatter) return Refusal::OtherAxes;
  const auto axes = covering_axes(group, reduce, access);
  if (!axes) return Refusal::OtherIndexing;

  // Only the first stage can turn parallel axes into inner ones.
  const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
  const bool is_first = group.stages.empty();
  const bool narrows = *axes != parallel;
  if (narrows && !(is_first && std::ranges::includes(parallel, *axes))) return Refusal::OtherAxes;

  const Shape extents = reduced_extents(graph, reduce);
  if (std::ssize(group.stages) >= kMaxStages ||
      std::ssize(group.domain.axes()) + std::ssize(extents) > kMaxAxes) {
    return Refusal::KernelFull;
  }
  if (request.split || group.split) {
    // Totals exist only in the second phase, which has no loops over the rows.
    const bool shares_phases =
        group.split && !request.inside_stage && spans_inner_axes(group.domain, extents);
    const bool fits = is_first ? !narrows : shares_phases;
    if (!fits) return request.split ? Refusal::FewRows : Refusal::OtherAxes;
  }
  if (narrows && is_starved(group.domain, *axes)) return Refusal::WouldSerialize;
  return std::nullopt;
}

}  // namespace frit::impl::fusion
