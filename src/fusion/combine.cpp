#include "fusion/combine.hpp"

#include <algorithm>

#include "fusion/heuristics.hpp"

namespace frit::impl::fusion {
namespace {

/// From the slots of the second group's axes to the first group's.
using AxisMatch = std::map<int, int>;

/// The positions at which `group` reads or writes each buffer: one of them for each.
std::map<BufferId, Expr> touched_positions(const Graph& graph, const Group& group) {
  std::map<BufferId, Expr> positions;
  for (const Write& write : group.writes) {
    positions.emplace(write.buffer, flatten(write.index, graph[write.node].type.shape));
  }
  for (const auto& [node, read] : group.reads) {
    const auto plain =
        std::ranges::find_if(read.accesses, [](const Access& a) { return a.guards.empty(); });
    if (plain != read.accesses.end()) {
      positions.emplace(read.buffer, flatten(plain->index, graph[node].type.shape));
    }
  }
  return positions;
}

/// Numbers the products that the stage `id` sums, those of each result together.
Expr product_position(const Graph& graph, const Group& group, NodeId id) {
  const Stage& stage = group.stages.at(id);
  const Shape depth = reduced_extents(graph, graph[id]);
  return (flatten(stage.index, graph[id].type.shape) * element_count(depth)) +
         flatten(stage.position, depth);
}

bool is_matched(const AxisMatch& match, int first_slot) {
  return std::ranges::count(match, first_slot, &AxisMatch::value_type::second) > 0;
}

Expr rename(const Expr& expr, const AxisMatch& match) {
  return replace_indices(expr, [&](int slot, const Expr& extent) {
    return match.contains(slot) ? std::optional(Expr::index(match.at(slot), extent)) : std::nullopt;
  });
}

/// Pairs the axes that have the same stride in two positions, splitting the longer of a pair.
std::optional<AxisMatch> match_axes(Domain& first, Expr first_position, Domain& second,
                                    Expr second_position) {
  first_position = first.refresh(first_position);
  second_position = second.refresh(second_position);
  const std::vector<int> candidates = index_slots(first_position);
  AxisMatch match;
  bool complete = true;
  for (const int slot : index_slots(second_position)) {
    const std::optional<Expr> stride = coefficient_of(second_position, slot);
    if (!stride || slot >= kFirstLoadedSlot) return std::nullopt;
    const auto partner = std::ranges::find_if(candidates, [&](int candidate) {
      return candidate < kFirstLoadedSlot && coefficient_of(first_position, candidate) == stride;
    });
    if (partner == candidates.end()) {
      complete = false;
      continue;
    }
    const Expr first_extent = first.axis(*partner).extent;
    const Expr second_extent = second.axis(slot).extent;
    if (first_extent != second_extent) {
      if (!first.split(*partner, second_extent) && !second.split(slot, first_extent)) {
        return std::nullopt;
      }
      return match_axes(first, first_position, second, second_position);
    }
    match[slot] = *partner;
  }
  if (!complete || rename(second_position, match) != first_position) return std::nullopt;
  return match;
}

/// Contractions that share one factor need not agree on the other. If that has the same sizes in
/// both, they can run side by side.
void match_other_factors(const Domain& first, const Domain& second, AxisMatch& match) {
  for (const Domain::Axis& axis : second.axes()) {
    if (!axis.parallel || match.contains(axis.slot)) continue;
    const auto partner = std::ranges::find_if(first.axes(), [&](const Domain::Axis& candidate) {
      return candidate.parallel && candidate.extent == axis.extent &&
             !is_matched(match, candidate.slot);
    });
    if (partner != first.axes().end()) match[axis.slot] = partner->slot;
  }
}

/// The transient contractions that both groups compute.
std::vector<NodeId> shared_stages(const Group& first, const Group& second) {
  std::vector<NodeId> shared;
  for (const auto& [id, stage] : second.stages) {
    if (first.stages.contains(id)) shared.push_back(id);
  }
  return shared;
}

/// Whether the tiles that a contraction needs suit the stages of both groups.
bool can_share_tiles(const Graph& graph, const Tuning& tuning, const Group& first,
                     const Group& second) {
  if (first.stages.empty() || second.stages.empty()) return true;
  if (first.form.index() != second.form.index()) return false;
  if (first.is<form::Rows>()) return true;
  const size_t shared = shared_stages(first, second).size();
  if (first.stages.size() + second.stages.size() - shared > kMaxContractions) return false;
  // Chains gain only by what they share, and a stream follows the maximum of one softmax at most.
  const auto holds_softmax = [&](const Group& group) {
    return is_online_softmax(graph[std::get<form::Chain>(group.form).outer]);
  };
  return first.is<form::Products>() || (tuning.fusion.merges_chains && shared > 0 &&
                                        !holds_softmax(first) && !holds_softmax(second));
}

/// The axes of `first` that stay parallel. A group with stages cannot give any up.
std::optional<std::vector<int>> shared_parallel_axes(const Group& first, const Group& second,
                                                     const AxisMatch& match) {
  std::vector<int> in_first;
  std::vector<int> in_second;
  for (const auto& [second_slot, first_slot] : match) {
    if (first.domain.axis(first_slot).parallel && second.domain.axis(second_slot).parallel) {
      in_first.push_back(first_slot);
      in_second.push_back(second_slot);
    }
  }
  const auto accepts = [](const Group& group, const std::vector<int>& kept, const Group& other) {
    if (kept.size() == group.domain.slots(/*parallel=*/true).size()) return true;
    return group.stages.empty() && !other.stages.empty();
  };
  if (!accepts(first, in_first, second) || !accepts(second, in_second, first)) return std::nullopt;
  return in_first;
}

/// Gives each axis of `second` that has no partner an inner axis of `merged`.
void match_remaining_axes(Domain& merged, const Domain& second, AxisMatch& match) {
  for (const Domain::Axis& axis : second.axes()) {
    if (match.contains(axis.slot)) continue;
    const auto is_free = [&](const Domain::Axis& candidate) {
      return !candidate.parallel && candidate.extent == axis.extent &&
             !is_matched(match, candidate.slot);
    };
    if (std::ranges::none_of(merged.axes(), is_free)) {
      merged.add_axis(axis.extent, /*parallel=*/false);
    }
    const int slot = std::ranges::find_if(merged.axes(), is_free)->slot;
    match[axis.slot] = slot;
  }
}

/// Turns the reads of what `first` writes into direct uses. Gives how many, or nothing if one of
/// them needs an element from another point of the domain.
std::optional<int> connect(const Graph& graph, const Group& first, Group& second) {
  int connected = 0;
  for (const Write& write : first.writes) {
    const auto read = second.reads.find(write.node);
    if (read == second.reads.end() || read->second.buffer != write.buffer) continue;
    const Shape& shape = graph[write.node].type.shape;
    for (const Access& access : read->second.accesses) {
      if (!access.guards.empty() || flatten(access.index, shape) != flatten(write.index, shape)) {
        return std::nullopt;
      }
    }
    second.reads.erase(read);
    ++connected;
  }
  return connected;
}

/// Whether `merged` would be cut into the same kernels again, since it has too few rows to run
/// whole. A split keeps together only what shares its loops, and needs no total inside them.
bool would_be_separated(const Tuning& tuning, const Domain& merged, const Group& first,
                        const Group& second, bool is_connected) {
  const auto inner_count = [](const Domain& domain) {
    return domain.slots(/*parallel=*/false).size();
  };
  const auto shares_loops = [&](const Group& group) {
    return inner_count(group.domain) == inner_count(merged) || inner_count(group.domain) == 0;
  };
  const bool needs_totals = is_connected && !first.stages.empty() && inner_count(second.domain) > 0;
  if (shares_loops(first) && shares_loops(second) && !needs_totals) return false;
  const auto is_too_long = [&](const Group& group) {
    return !group.contracts() &&
           is_starved(tuning, group.domain, group.domain.slots(/*parallel=*/true));
  };
  return is_too_long(first) || is_too_long(second);
}

/// Whether the maps of `group` would loop along many elements for each result of the contraction
/// `host`. The tiles of a product are too few for that, and cut across the rows of the maps.
bool is_starved_by(const Group& group, const Group& host) {
  constexpr double kMostElements = 16;
  double elements = 1;
  for (const int slot : group.domain.slots(/*parallel=*/false))
    elements *= estimate(group.domain.axis(slot).extent);
  return host.is<form::Products>() && group.stages.empty() && elements > kMostElements;
}

void absorb(Group& merged, Group other) {
  for (auto& [node, read] : other.reads) {
    Read& joint = merged.reads[node];
    joint.buffer = read.buffer;
    std::ranges::move(read.accesses, std::back_inserter(joint.accesses));
  }
  std::ranges::move(other.writes, std::back_inserter(merged.writes));
  if (merged.stages.empty()) merged.form = other.form;
  merged.stages.merge(other.stages);
  merged.members.merge(other.members);
  merged.size += other.size;
}

std::optional<Group> combine_along(const Graph& graph, const Tuning& tuning, Group first,
                                   const Expr& first_position, Group second,
                                   const Expr& second_position) {
  std::optional<AxisMatch> match =
      match_axes(first.domain, first_position, second.domain, second_position);
  if (!match) return std::nullopt;
  if (first.contracts() && second.contracts()) {
    match_other_factors(first.domain, second.domain, *match);
  }
  const std::optional<std::vector<int>> parallel = shared_parallel_axes(first, second, *match);
  if (!parallel) return std::nullopt;
  refresh_indices(first);
  refresh_indices(second);

  first.domain.keep_parallel(*parallel);
  Domain merged = first.domain;
  match_remaining_axes(merged, second.domain, *match);
  std::vector<int> second_parallel;
  for (const auto& [second_slot, first_slot] : *match) {
    if (merged.axis(first_slot).parallel) second_parallel.push_back(second_slot);
  }
  second.domain.keep_parallel(second_parallel);
  rewrite_indices(second, [&](const Expr& expr) { return rename(expr, *match); });

  const auto is_alike = [&](NodeId id) { return first.stages.at(id) == second.stages.at(id); };
  if (!std::ranges::all_of(shared_stages(first, second), is_alike)) return std::nullopt;
  const std::optional<int> connected = connect(graph, first, second);
  if (!connected || std::ssize(merged.axes()) > kMaxAxes) return std::nullopt;
  if (would_be_separated(tuning, merged, first, second, *connected > 0)) return std::nullopt;
  if (is_starved_by(second, first) || is_starved_by(first, second)) return std::nullopt;
  first.domain = std::move(merged);
  absorb(first, std::move(second));
  const auto breaks_chain = [&](const Write& write) {
    return varies_along_chain(first, write.index);
  };
  if (std::ranges::any_of(first.writes, breaks_chain)) return std::nullopt;
  return first;
}

}  // namespace

std::optional<Group> combine(const Graph& graph, const Tuning& tuning, const Group& first,
                             const Group& second) {
  if (runs_in_order(first) || runs_in_order(second) || first.size + second.size > kMaxGroupSize ||
      std::ssize(first.stages) + std::ssize(second.stages) > kMaxStages) {
    return std::nullopt;
  }
  if (first.prepares != second.prepares || !can_share_tiles(graph, tuning, first, second))
    return std::nullopt;
  // The tensors that span the most axes say the most about how the groups line up.
  std::vector<std::pair<Expr, Expr>> shared;
  for (const NodeId id : shared_stages(first, second)) {
    shared.emplace_back(product_position(graph, first, id), product_position(graph, second, id));
  }
  const std::map<BufferId, Expr> in_first = touched_positions(graph, first);
  for (const auto& [buffer, position] : touched_positions(graph, second)) {
    if (const auto found = in_first.find(buffer); found != in_first.end()) {
      shared.emplace_back(found->second, position);
    }
  }
  std::ranges::stable_sort(shared, std::greater(),
                           [](const auto& pair) { return index_slots(pair.first).size(); });
  constexpr size_t kMaxAttempts = 3;
  shared.resize(std::min(shared.size(), kMaxAttempts));
  for (const auto& [first_position, second_position] : shared) {
    if (auto merged =
            combine_along(graph, tuning, first, first_position, second, second_position)) {
      return merged;
    }
  }
  return std::nullopt;
}

}  // namespace frit::impl::fusion
