#include "fusion/sweep.hpp"

#include <algorithm>
#include <utility>

#include "fusion/heuristics.hpp"
#include "fusion/in_place.hpp"
#include "fusion/joining.hpp"
#include "support/interrupt.hpp"

namespace frit::impl::fusion {
namespace {

/// A group's need for the elements of a node.
struct Use {
  int group = 0;  ///< In order of creation, so a larger number runs earlier.
  Access access;
  Role role = Role::Plain;
};

bool is_leaf(const Node& node) {
  return node.operands.empty();
}

bool is_stage(const Node& node) {
  return node.is<prim::Reduce>() || node.is<prim::Contract>() || ordered_axis(node);
}

bool is_factor(const Use& use) {
  return use.role == Role::Factor;
}

bool is_weight(const Use& use) {
  return use.role == Role::Weight;
}

/// The nodes whose results leave the user's op that they belong to.
std::vector<bool> find_op_ends(const Graph& graph) {
  std::vector<bool> ends(graph.node_count());
  for (NodeId id = graph.node_count(); id-- > 0;) {
    const bool view_at_end = ends[id] && graph[id].is<prim::View>();
    for (const NodeId operand : graph[id].operands) {
      if (view_at_end || graph.label(id).empty() || graph.label(id) != graph.label(operand)) {
        ends[operand] = true;
      }
    }
  }
  return ends;
}

class Sweep {
 public:
  Sweep(const Graph& graph, const Tuning& tuning, bool across_ops, std::span<const int> frozen)
      : graph_(graph),
        tuning_(tuning),
        traits_(find_traits(graph, tuning, frozen)),
        folds_(across_ops),
        costs_(recompute_costs(tuning, graph)),
        staged_(find_staged_updates(graph)),
        barriers_(across_ops ? std::vector<bool>(graph.node_count()) : find_op_ends(graph)),
        uses_(graph.node_count()),
        destinations_(graph.node_count()) {}

  Plan run() && {
    for (int position = 0; const GraphOutput& output : graph_.outputs()) {
      destinations_[output.node].push_back(
          add_buffer(Buffer::Kind::Output, output.node, position++, output.strides));
    }
    for (NodeId id = graph_.node_count(); id-- > 0;) visit(id);
    for (Group& group : plan_.groups) {
      refresh_indices(group);
      for (const Write& write : group.writes) {
        plan_.buffers[write.buffer].is_constant = group.prepares;
      }
    }
    std::ranges::reverse(plan_.groups);
    return std::move(plan_);
  }

 private:
  void visit(NodeId id) {
    poll_interrupt();
    const Node& node = graph_[id];
    if (element_count(node.type.shape) == 0) return;
    if (node.is<prim::RowStatistic>()) {
      if (!uses_[id].empty() || !destinations_[id].empty())
        statistics_[node.operands.front()].push_back(id);
      return;
    }
    std::vector<Use> uses = take_uses(id);
    if (uses.empty() && destinations_[id].empty() && !statistics_.contains(id)) return;
    if (node.is<prim::Scatter>()) return place_scatter(id, std::move(uses));
    if (is_leaf(node)) return place_leaf(id, std::move(uses));

    const bool is_view = node.is<prim::View>();
    const bool is_output = !destinations_[id].empty();
    const std::optional<Refusal> limit = exceeded_limit(id, uses);
    if (limit) return start_home(id, uses, *limit);
    if (uses.empty()) return start_home(id, uses, Refusal::SharedResult);
    if (std::ranges::any_of(uses, is_factor) && repeats_borders(graph_, node)) {
      return start_home(id, uses, Refusal::BentIndex);
    }
    if (is_view && is_output) uses.push_back(start_group(id, destinations_[id]));
    if (is_view) return compute(id, uses);
    if (needs_folding(id, uses)) return start_home(id, uses, Refusal::Constant);

    if (can_stay_transient(id, uses)) {
      for (const Use& use : uses) compute_once(id, use);
      return;
    }

    const std::optional<Refusal> obstacle = obstacle_to_joining(id, uses);
    const bool is_free_stage = is_stage(node) && !obstacle && uses.size() == 1;
    const bool can_recompute = !is_output && (!is_stage(node) || can_unroll(graph_, node));
    if (can_recompute && !is_free_stage && is_worth_recomputing(id, uses)) return compute(id, uses);
    if (obstacle) return start_home(id, uses, *obstacle);
    join(id, uses);
  }

  /// The distinct uses of a node, those of the earliest group last.
  std::vector<Use> take_uses(NodeId id) {
    std::vector<Use> all = std::move(uses_[id]);
    for (Use& use : all) {
      const Domain& domain = plan_.groups[use.group].domain;
      for (Expr& coordinate : use.access.index) coordinate = domain.refresh(coordinate);
      for (Expr& guard : use.access.guards) guard = domain.refresh(guard);
    }
    std::ranges::sort(all, {}, [](const Use& use) { return std::tie(use.group, use.access); });
    std::vector<Use> distinct;
    for (Use& use : all) {
      if (!distinct.empty() && distinct.back().group == use.group &&
          distinct.back().access == use.access) {
        distinct.back().role = std::max(distinct.back().role, use.role);
      } else {
        distinct.push_back(std::move(use));
      }
    }
    return distinct;
  }

  // Deciding.

  [[nodiscard]] std::optional<Refusal> exceeded_limit(NodeId id, std::span<const Use> uses) const {
    const Node& node = graph_[id];
    const bool is_view = node.is<prim::View>();
    if (staged_[id]) return Refusal::InputInUse;
    if (barriers_[id] && !is_view) return Refusal::FusionOff;
    if (node.is<prim::Concat>() && std::ssize(node.operands) > kMaxInlinedConcatParts) {
      return Refusal::ManyParts;
    }
    // A stored view can be far larger than its source, so views get more room.
    const int room = is_view ? 2 * kMaxGroupSize : kMaxGroupSize;
    const int64_t added = std::min<int64_t>(std::ssize(uses), kMaxAccesses);
    for (const Use& use : uses) {
      int64_t complexity = 0;
      for (const Expr& coordinate : use.access.index) complexity += coordinate.complexity();
      const bool is_intricate =
          complexity > kMaxIndexComplexity || std::ssize(use.access.guards) > kMaxGuards;
      if (plan_.groups[use.group].size + added > room || is_intricate) {
        return Refusal::KernelFull;
      }
    }
    return std::nullopt;
  }

  /// The axes that an access varies along, also through the indices that gathers load.
  [[nodiscard]] std::vector<int> varying_slots(const Use& use) const {
    const Domain& domain = plan_.groups[use.group].domain;
    Expr axes = 0;
    for (const Expr& coordinate : use.access.index) {
      for (const int slot : index_slots(domain.refresh(coordinate))) {
        axes = axes + (slot < kFirstLoadedSlot ? domain.axis(slot).index()
                                               : loaded_along_[slot - kFirstLoadedSlot]);
      }
    }
    return index_slots(domain.refresh(axes));
  }

  [[nodiscard]] size_t preparing_count(std::span<const Use> uses) const {
    return std::ranges::count_if(uses,
                                 [&](const Use& use) { return plan_.groups[use.group].prepares; });
  }

  /// Whether the node is a constant that some group would otherwise compute in every run.
  [[nodiscard]] bool needs_folding(NodeId id, std::span<const Use> uses) const {
    return folds_ && !is_widening_cast(graph_, graph_[id]) &&
           is_worth_folding(graph_[id], traits_[id], /*is_stored=*/false) &&
           preparing_count(uses) < uses.size();
  }

  [[nodiscard]] bool is_worth_recomputing(NodeId id, std::span<const Use> uses) const {
    if (std::ssize(uses) > kMaxAccesses) return false;
    // Storing it would take its statistic away from the kernel of the softmax.
    if (traits_[id].follows_statistic && uses.front().group == uses.back().group &&
        costs_[id] < kMaxGroupSize)
      return true;
    const bool is_read_again = uses.size() > 1 || is_factor(uses.front());
    if (is_read_again && is_widening_cast(graph_, graph_[id])) return true;
    // Such a product may multiply the bytes themselves.
    const auto has_many_rows = [&](const Use& use) {
      const Domain& domain = plan_.groups[use.group].domain;
      double rows = 1;
      for (const int slot : varying_slots(use)) {
        if (domain.axis(slot).parallel) rows *= estimate(domain.axis(slot).extent);
      }
      return is_factor(use) && rows >= kLeastRowsForIntegerBlocks;
    };
    if (std::ranges::any_of(uses, is_factor)) {
      if (widens_factor(graph_[id], traits_[id], costs_[id])) return true;
      if (traits_[id].dequantizes && std::ranges::all_of(uses, has_many_rows)) return true;
      // The kernel before it computes it for less, on results that are still in the cache.
      const bool would_run_alone = traits_[id].is_gated && std::ranges::all_of(uses, is_factor);
      if (traits_[id].follows_kernel && !would_run_alone) return false;
    }
    if (std::ranges::all_of(uses, is_weight) &&
        is_large_mask(graph_[id], traits_[id], costs_[id])) {
      return true;
    }
    Demand demand{
        .elements = estimate(element_count(graph_[id].type.shape)),
        .accesses = static_cast<int>(uses.size()),
        .is_factor = std::ranges::any_of(uses, is_factor),
        .replaces_uncached_source = replaces_uncached_source(tuning_, graph_[id], traits_[id])};
    for (const Use& use : uses) {
      const Domain& domain = plan_.groups[use.group].domain;
      if (is_factor(use)) {
        demand.evaluations += factor_evaluation_count(tuning_, domain, varying_slots(use));
        continue;
      }
      demand.is_in_windows |= domain.has_overlapping_windows(use.access.index);
      const double count = evaluation_count(domain, varying_slots(use));
      // A guarded access runs over a larger tensor, but is only evaluated inside this one.
      demand.evaluations += use.access.guards.empty() ? count : std::min(count, demand.elements);
    }
    if (is_better_stored_narrow(graph_, graph_[id], traits_[id], demand)) return false;
    // The kernel of the mean needs the same tensor, so storing that serves one more reader.
    const bool reads_stored = traits_[id].centers && uses.front().group != uses.back().group;
    const double cost =
        reads_stored ? std::min(costs_[id], tuning_.fusion.read_cost + 2) : costs_[id];
    return prefers_recomputing(tuning_, cost, demand);
  }

  /// Whether each group that sums by the node can compute it for itself, just once.
  [[nodiscard]] bool can_stay_transient(NodeId id, std::span<const Use> uses) const {
    const auto fits = [&](const Use& use) {
      return is_weight(use) && (!is_stage(graph_[id]) || !obstacle_to_joining(id, {&use, 1}));
    };
    return traits_[id].is_transient && std::ranges::all_of(uses, fits) &&
           std::ranges::adjacent_find(uses, {}, &Use::group) == uses.end();
  }

  /// The part of the `index` of the contraction `id` that names its row.
  [[nodiscard]] Index row_of(NodeId id, const Index& index) const {
    return {index.begin(),
            index.begin() + static_cast<ptrdiff_t>(first_column_axis(graph_, graph_[id]))};
  }

  /// Whether the online softmax `id`, if it is computed at `home`, has its statistics ready for all
  /// their uses: in later groups, or for the same row in its own.
  [[nodiscard]] bool serves_statistics(NodeId id, const Use& home) const {
    const auto found = statistics_.find(id);
    if (found == statistics_.end()) return true;
    const Domain& domain = plan_.groups[home.group].domain;
    const Shape& rows = graph_[found->second.front()].type.shape;
    const Expr row = domain.refresh(flatten(row_of(id, home.access.index), rows));
    const auto is_served = [&](const Use& use) {
      if (use.group != home.group) return use.group < home.group;
      return use.access.guards.empty() &&
             rejoin_divisions(domain.refresh(flatten(use.access.index, rows))) == row;
    };
    return std::ranges::all_of(found->second, [&](NodeId statistic) {
      return std::ranges::all_of(uses_[statistic], is_served);
    });
  }

  /// Why the earliest consumer's group cannot compute each element of the node exactly once.
  [[nodiscard]] std::optional<Refusal> obstacle_to_joining(NodeId id,
                                                           std::span<const Use> uses) const {
    const Node& node = graph_[id];
    const Use& use = uses.back();
    const Group& group = plan_.groups[use.group];
    if (uses.size() > 1 && uses[uses.size() - 2].group == use.group) return Refusal::Reread;
    if (is_factor(use)) return Refusal::Factor;
    if (!group.prepares && preparing_count(uses) > 0) return Refusal::Constant;
    const bool takes_contractions = group.stages.empty() || group.is<form::Products>();
    // If it is stored anyway, that is better in place of the contraction's result than beside it.
    const bool is_stored_epilogue = traits_[id].is_epilogue && uses.size() > 1 && !is_stage(node);
    if (!takes_contractions && (is_stored_epilogue || requantizes(graph_, node, traits_[id])))
      return Refusal::OwnTiles;
    if (!is_stage(node)) return obstacle_to_write(group, node, use.access);
    if (!serves_statistics(id, use)) return Refusal::Statistics;
    return obstacle_to_stage(graph_, tuning_, group, node, use.access,
                             {use.role, traits_[id].chains});
  }

  // Applying.

  BufferId add_buffer(Buffer::Kind kind, NodeId id, int position = 0,
                      const std::optional<Strides>& strides = {}) {
    const TensorType& type = graph_[id].type;
    plan_.buffers.push_back({kind, position, id, type,
                             strides ? *strides : contiguous_strides(type.shape),
                             is_leaf(graph_[id]) && traits_[id].is_constant});
    return static_cast<BufferId>(plan_.buffers.size()) - 1;
  }

  /// Gives the node a temporary, unless it is an output.
  const std::vector<BufferId>& ensure_destination(NodeId id) {
    if (destinations_[id].empty()) {
      destinations_[id].push_back(add_buffer(Buffer::Kind::Temporary, id));
    }
    return destinations_[id];
  }

  /// A new earliest group that writes the node to `buffers`.
  Use start_group(NodeId id, std::span<const BufferId> buffers) {
    plan_.groups.push_back(copying_group(graph_, id, buffers));
    return {static_cast<int>(plan_.groups.size()) - 1, {plan_.groups.back().writes.front().index}};
  }

  void read(NodeId id, BufferId buffer, std::span<const Use> uses) {
    for (const Use& use : uses) {
      Read& read = plan_.groups[use.group].reads[id];
      read.buffer = buffer;
      read.accesses.push_back(use.access);
    }
  }

  void place_leaf(NodeId id, std::vector<Use> uses) {
    if (!destinations_[id].empty()) uses.push_back(start_group(id, destinations_[id]));
    const Node& node = graph_[id];
    if (const auto* input = node.as<prim::Input>()) {
      const Strides& strides = graph_.inputs()[input->position].strides;
      read(id, add_buffer(Buffer::Kind::Input, id, input->position, strides), uses);
    } else if (node.is<prim::Constant>()) {
      read(id, add_buffer(Buffer::Kind::Constant, id), uses);
    }
  }

  /// One group copies the base into the result's buffer, and the next applies the updates to it.
  void place_scatter(NodeId id, std::vector<Use> uses) {
    const Node& node = graph_[id];
    const std::span<const BufferId> buffers = ensure_destination(id);
    if (buffers.size() > 1) uses.push_back(start_group(id, buffers.subspan(1)));
    read(id, buffers.front(), uses);
    plan_.refusals[id] = Refusal::Scatter;

    // Updates can only meet along the axes that the target does not follow: those run in order.
    const std::vector<int>& axes = std::get<prim::Scatter>(node.primitive).axes;
    Group updates{.members = {id}};
    Index index;
    for (const Expr& extent : graph_[node.operands[1]].type.shape) {
      index.push_back(
          updates.domain.add_axis(extent, std::ranges::count(axes, std::ssize(index)) > 0));
    }
    updates.form = form::Scatter{{id, buffers.front(), index}};
    plan_.groups.push_back(std::move(updates));
    for (const NodeId operand : std::span(node.operands).subspan(1)) {
      uses_[operand].push_back({static_cast<int>(plan_.groups.size()) - 1, {index}});
    }
    const NodeId base = node.operands.front();
    uses_[base].push_back(start_group(base, buffers.first(1)));
  }

  void start_home(NodeId id, std::span<const Use> readers, Refusal reason) {
    const std::vector<BufferId>& buffers = ensure_destination(id);
    read(id, buffers.front(), readers);
    plan_.refusals[id] = reason;
    const bool prepares = preparing_count(readers) > 0 ||
                          (folds_ && is_worth_folding(graph_[id], traits_[id], /*is_stored=*/true));
    const Use home = start_group(id, buffers);
    plan_.groups[home.group].prepares = prepares;
    compute_once(id, home);
  }

  /// Writes the node at `home`, if it has `readers` in later groups or is an output.
  void write_for(NodeId id, std::span<const Use> readers, const Use& home) {
    if (!readers.empty()) {
      read(id, ensure_destination(id).front(), readers);
      plan_.refusals[id] = Refusal::SharedResult;
    }
    for (const BufferId buffer : destinations_[id]) {
      plan_.groups[home.group].writes.push_back({id, buffer, home.access.index});
    }
  }

  void join(NodeId id, std::span<const Use> uses) {
    write_for(id, uses.first(uses.size() - 1), uses.back());
    compute_once(id, uses.back());
  }

  /// Computes a node at an access that covers it.
  void compute_once(NodeId id, const Use& use) {
    const Node& node = graph_[id];
    Group& group = plan_.groups[use.group];
    if (!is_stage(node)) return compute(id, {&use, 1});
    group.members.insert(id);
    ++group.size;
    group.stages[id].index = use.access.index;
    if (node.is<prim::Contract>()) return add_contraction(id, use);
    if (const std::optional<int> axis = ordered_axis(node)) return add_ordered(id, use, *axis);
    group.domain.keep_parallel(index_slots(flatten(use.access.index, node.type.shape)));
    const Index index = reduced_index(node, use.access.index, bind_position(id, group));
    uses_[node.operands.front()].push_back({use.group, {index}, use.role});
  }

  void add_ordered(NodeId id, const Use& use, int axis) {
    Group& group = plan_.groups[use.group];
    group.form = form::Ordered();
    Index index = use.access.index;
    const Expr along = std::exchange(index[axis], 0);
    group.domain.keep_parallel(group.domain.slots_in(index));
    // A sort reads a whole row before it gives the first rank.
    if (graph_[id].is<prim::Scan>()) group.stages[id].position = {along};
    index[axis] = graph_[id].is<prim::Scan>() ? along : bind_position(id, group).front();
    uses_[graph_[id].operands.front()].push_back({use.group, {index}});
  }

  void add_contraction(NodeId id, const Use& use) {
    const Node& node = graph_[id];
    Group& group = plan_.groups[use.group];
    if (traits_[id].chains) {
      // The left factor is computed once for each row, so the columns become inner.
      group.domain.keep_parallel(group.domain.slots_in(row_of(id, use.access.index)));
      group.form = form::Chain{id};
    } else if (!group.contracts()) {
      group.form = form::Products();
    }
    const auto [left, right] =
        factor_indices(graph_, node, use.access.index, bind_position(id, group));
    uses_[node.operands[0]].push_back(
        {use.group, {left}, traits_[id].chains ? Role::Weight : Role::Factor});
    uses_[node.operands[1]].push_back({use.group, {right}, Role::Factor});
    if (node.operands.size() > 2) uses_[node.operands[2]].push_back({use.group, {left}});
    if (!statistics_.contains(id)) return;
    for (const NodeId statistic : statistics_.at(id)) {
      add_statistic(statistic, {use.group, {row_of(id, use.access.index)}});
    }
  }

  /// Its softmax is computed at `home`.
  void add_statistic(NodeId id, const Use& home) {
    std::vector<Use> readers = take_uses(id);
    std::erase_if(readers, [&](const Use& use) { return use.group == home.group; });
    write_for(id, readers, home);
    plan_.groups[home.group].members.insert(id);
  }

  /// Gives the stage `id` its inner axes. They are none that a contraction's result varies along.
  const Index& bind_position(NodeId id, Group& group) const {
    std::vector<int> taken;
    for (const auto& [node, stage] : group.stages) {
      const Expr position = group.domain.refresh(flatten(stage.index, graph_[node].type.shape));
      std::ranges::copy(index_slots(position), std::back_inserter(taken));
    }
    return group.stages[id].position =
               group.domain.bind_inner(reduced_extents(graph_, graph_[id]), taken);
  }

  /// Computes a node at each of `uses`, which makes those uses of its operands.
  void compute(NodeId id, std::span<const Use> uses) {
    const Node& node = graph_[id];
    for (const Use& use : uses) {
      Group& group = plan_.groups[use.group];
      group.members.insert(id);
      ++group.size;
      const auto need = [&](NodeId operand, Access access) {
        uses_[operand].push_back({use.group, std::move(access), use.role});
      };
      if (node.is<prim::Map>()) {
        for (const NodeId operand : node.operands) need(operand, use.access);
      } else if (node.is<prim::Reduce>()) {
        for (Access& access : unrolled_accesses(graph_, node, use.access)) {
          need(node.operands.front(), std::move(access));
        }
      } else if (node.is<prim::Gather>()) {
        for (const NodeId index : std::span(node.operands).subspan(1)) need(index, use.access);
        need(node.operands.front(), gathered_access(node, use));
      } else {
        for (Alternative& part : alternatives(graph_, node, use.access)) {
          for (const Expr& coordinate : part.access.index) group.domain.split_for(coordinate);
          need(part.operand, std::move(part.access));
        }
      }
    }
  }

  Access gathered_access(const Node& gather, const Use& use) {
    const std::vector<int>& axes = std::get<prim::Gather>(gather.primitive).axes;
    const Shape& source = graph_[gather.operands.front()].type.shape;
    Expr along = 0;
    for (const int slot : varying_slots(use)) {
      along = along + plan_.groups[use.group].domain.axis(slot).index();
    }
    std::vector<Expr> loaded;
    for (const int axis : indexed_axes(axes)) {
      loaded.push_back(
          Expr::index(kFirstLoadedSlot + static_cast<int>(loaded_along_.size()), source[axis]));
      loaded_along_.push_back(along);
    }
    return indexed_access(axes, source, use.access, loaded);
  }

  const Graph& graph_;
  const Tuning& tuning_;
  const std::vector<Traits> traits_;
  const bool folds_;
  const std::vector<double> costs_;
  const std::vector<bool> staged_;
  const std::vector<bool> barriers_;
  std::vector<std::vector<Use>> uses_;                ///< By node.
  std::vector<std::vector<BufferId>> destinations_;   ///< By node.
  std::map<NodeId, std::vector<NodeId>> statistics_;  ///< By online softmax, which places them.
  /// For each loaded index, the sum of the axes that it varies along.
  std::vector<Expr> loaded_along_;
  Plan plan_;
};

}  // namespace

Plan sweep(const Graph& graph, const Tuning& tuning, bool across_ops, std::span<const int> frozen) {
  return Sweep(graph, tuning, across_ops, frozen).run();
}

}  // namespace frit::impl::fusion
