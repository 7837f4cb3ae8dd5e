#include "fusion/in_place.hpp"

#include <algorithm>

#include "fusion/heuristics.hpp"

namespace frit::impl::fusion {
namespace {

/// Where a buffer is first written.
struct FirstWrite {
  size_t group = 0;
  Write write;
};

/// When the groups of a plan first and last touch things.
struct Timeline {
  std::map<BufferId, FirstWrite> first_writes;
  std::map<BufferId, size_t> first_scatters;
  std::map<NodeId, size_t> last_readers;

  explicit Timeline(const Plan& plan) {
    for (size_t position = 0; position < plan.groups.size(); ++position) {
      const Group& group = plan.groups[position];
      for (const Write& write : group.writes) {
        first_writes.emplace(write.buffer, FirstWrite{position, write});
      }
      if (group.is<form::Scatter>()) first_scatters.emplace(group.scatter()->buffer, position);
      for (const auto& [node, read] : group.reads) last_readers[node] = position;
    }
  }

  /// Whether `buffer` takes its first updates after the last read of their base.
  [[nodiscard]] bool scatters_after_reads(BufferId buffer, NodeId base) const {
    const auto scatter = first_scatters.find(buffer);
    return scatter != first_scatters.end() && last_readers.at(base) < scatter->second;
  }
};

void erase_write(Group& group, BufferId buffer) {
  std::erase_if(group.writes, [&](const Write& write) { return write.buffer == buffer; });
}

/// A scatter whose base lies in a temporary that nothing reads afterwards takes over that memory,
/// so a chain of scatters copies nothing.
void chain_scatters(Plan& plan) {
  const Timeline timeline(plan);
  std::map<BufferId, BufferId> successors;
  for (const auto& [id, first] : timeline.first_writes) {
    Group& group = plan.groups[first.group];
    const auto read = group.reads.find(first.write.node);
    if (read == group.reads.end() || !timeline.scatters_after_reads(id, read->first)) continue;
    const Buffer& base = plan.buffers[read->second.buffer];
    if (base.kind != Buffer::Kind::Temporary || base.is_constant) continue;
    if (successors.emplace(read->second.buffer, id).second) erase_write(group, id);
  }
  // Buffers were made from the outputs backwards, so each successor is settled before it is used.
  const auto follow = [&](BufferId& id) {
    if (const auto next = successors.find(id); next != successors.end()) id = next->second;
  };
  for (auto& [id, successor] : successors) follow(successor);
  for (Group& group : plan.groups) {
    for (auto& [node, read] : group.reads) follow(read.buffer);
    for (Write& write : group.writes) follow(write.buffer);
    if (group.is<form::Scatter>()) follow(group.scatter()->buffer);
  }
}

bool is_safe(const Graph& graph, const Plan& plan, NodeId input, const FirstWrite& first,
             size_t last_reader) {
  if (last_reader != first.group) return last_reader < first.group;
  const std::map<NodeId, Read>& reads = plan.groups[first.group].reads;
  if (!reads.contains(input)) return true;
  const Shape& shape = graph[input].type.shape;
  return std::ranges::all_of(reads.at(input).accesses, [&](const Access& access) {
    return flatten(access.index, shape) == flatten(first.write.index, shape);
  });
}

/// Turns the output buffer `id` into a temporary, and adds a last group that copies it out.
void write_through_temporary(const Graph& graph, Plan& plan, BufferId id) {
  const Buffer output = plan.buffers[id];
  plan.buffers[id].kind = Buffer::Kind::Temporary;
  plan.buffers[id].strides = contiguous_strides(output.type.shape);
  const auto destination = static_cast<BufferId>(plan.buffers.size());
  plan.buffers.push_back(output);
  Group copy = copying_group(graph, output.node, {&destination, 1});
  copy.reads[output.node] = {id, {{copy.writes.front().index}}};
  plan.groups.push_back(std::move(copy));
  plan.refusals[output.node] = Refusal::InputInUse;
}

/// Whether the kernel that computes `id` may read `source` to do so.
bool may_read(const Graph& graph, NodeId id, NodeId source) {
  std::set<NodeId> open{id};
  for (int visited = 0; visited < kMaxGroupSize && !open.empty(); ++visited) {
    const NodeId latest = open.extract(std::prev(open.end())).value();
    if (latest <= source) return latest == source;
    const Node& node = graph[latest];
    if (node.is<prim::Contract>() || node.is<prim::Scatter>()) continue;
    open.insert(node.operands.begin(), node.operands.end());
  }
  return false;
}

}  // namespace

void place_updates(const Graph& graph, Plan& plan) {
  chain_scatters(plan);
  Timeline timeline(plan);
  for (const auto& [id, first] : timeline.first_writes) {
    if (plan.buffers[id].kind != Buffer::Kind::Output) continue;
    const std::optional<int> reused = graph.outputs()[plan.buffers[id].position].reuses;
    if (!reused) continue;
    const NodeId input = graph.inputs()[*reused].node;
    const bool never_changes = !timeline.first_scatters.contains(id);
    if (first.write.node == input && (never_changes || timeline.scatters_after_reads(id, input))) {
      // The input is already in place, so a scatter into it costs only its updates.
      erase_write(plan.groups[first.group], id);
    } else if (!is_safe(graph, plan, input, first, timeline.last_readers[input])) {
      write_through_temporary(graph, plan, id);
    }
  }
  std::erase_if(plan.groups, is_idle);
}

std::vector<bool> find_staged_updates(const Graph& graph) {
  std::vector<bool> is_overwritten(graph.node_count());
  for (const GraphOutput& output : graph.outputs()) {
    if (output.reuses) is_overwritten[graph.inputs()[*output.reuses].node] = true;
  }
  std::vector<bool> staged(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph[id].is<prim::Scatter>()) continue;
    is_overwritten[id] = true;
    const NodeId base = graph[id].operands[0];
    const NodeId updates = graph[id].operands[1];
    if (is_overwritten[base] && updates != base && may_read(graph, updates, base)) {
      staged[updates] = true;
    }
  }
  return staged;
}

}  // namespace frit::impl::fusion
