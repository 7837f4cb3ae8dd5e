#include "fusion/plan.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace frit::impl::fusion {

std::optional<NodeId> last_contraction(const Graph& graph, const Group& group) {
  for (const auto& [id, stage] : std::views::reverse(group.stages)) {
    if (graph[id].is<prim::Contract>()) return id;
  }
  return std::nullopt;
}

bool varies_along_chain(const Group& group, const Index& index) {
  const auto* chain = std::get_if<form::Chain>(&group.form);
  if (chain == nullptr) return false;
  const std::vector<int> depth = group.domain.slots_in(group.stages.at(chain->outer).position);
  return std::ranges::find_first_of(depth, group.domain.slots_in(index)) != depth.end();
}

Group copying_group(const Graph& graph, NodeId id, std::span<const BufferId> buffers) {
  Group group;
  Index index;
  for (const Expr& extent : graph[id].type.shape) {
    index.push_back(group.domain.add_axis(extent, /*parallel=*/true));
  }
  for (const BufferId buffer : buffers) group.writes.push_back({id, buffer, index});
  return group;
}

void rewrite_indices(Group& group, const std::function<Expr(const Expr&)>& change) {
  const auto rewrite = [&](std::vector<Expr>& exprs) {
    for (Expr& expr : exprs) expr = change(expr);
  };
  for (auto& [node, read] : group.reads) {
    for (Access& access : read.accesses) {
      rewrite(access.index);
      rewrite(access.guards);
    }
  }
  for (auto& [node, stage] : group.stages) {
    rewrite(stage.index);
    rewrite(stage.position);
  }
  for (Write& write : group.writes) rewrite(write.index);
  if (Write* scatter = group.scatter()) rewrite(scatter->index);
}

void refresh_indices(Group& group) {
  rewrite_indices(group, [&](const Expr& expr) { return group.domain.refresh(expr); });
}

std::string_view to_string(Refusal refusal) {
#define FRIT_ROW(id, text) std::string_view(text),
  static constexpr std::array kReasons{FRIT_REFUSALS(FRIT_ROW)};
#undef FRIT_ROW
  return kReasons.at(static_cast<size_t>(refusal));
}

}  // namespace frit::impl::fusion
