#include "fusion/in_place.hpp"

#include <algorithm>

namespace frit::impl::fusion {
namespace {

/// Where a buffer is first written.
struct FirstWrite {
  size_t group = 0;
  Write write;
};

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

}  // namespace

void place_updates(const Graph& graph, Plan& plan) {
  std::map<BufferId, FirstWrite> first_writes;
  std::map<NodeId, size_t> last_readers;
  for (size_t position = 0; position < plan.groups.size(); ++position) {
    const Group& group = plan.groups[position];
    for (const Write& write : group.writes) {
      first_writes.emplace(write.buffer, FirstWrite{position, write});
    }
    for (const auto& [node, read] : group.reads) last_readers[node] = position;
  }
  for (const auto& [id, first] : first_writes) {
    if (plan.buffers[id].kind != Buffer::Kind::Output) continue;
    const std::optional<int> reused = graph.outputs()[plan.buffers[id].position].reuses;
    if (!reused) continue;
    const NodeId input = graph.inputs()[*reused].node;
    if (!is_safe(graph, plan, input, first, last_readers[input])) {
      write_through_temporary(graph, plan, id);
    } else if (first.write.node == input) {
      // The input is already in place, so a scatter into it costs only its updates.
      std::erase_if(plan.groups[first.group].writes,
                    [buffer = id](const Write& write) { return write.buffer == buffer; });
    }
  }
  std::erase_if(plan.groups, is_idle);
}

}  // namespace frit::impl::fusion
