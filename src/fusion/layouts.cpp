#include "fusion/layouts.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "fusion/traits.hpp"

namespace frit::impl::fusion {
namespace {

/// The parallel or inner axis along which `offset` is contiguous.
std::optional<int> contiguous_slot(const Expr& offset) {
  for (const int slot : index_slots(offset)) {
    if (coefficient_of(offset, slot) == Expr(1)) return slot;
  }
  return std::nullopt;
}

/// The axis that a group is best vectorised along: the columns of its contraction, or else the one
/// along which its largest tensor is contiguous.
std::optional<int> fastest_slot(const Graph& graph, const Plan& plan, const Group& group,
                                std::span<const int> written) {
  if (const std::optional<NodeId> id = last_contraction(graph, group)) {
    const Node& node = graph[*id];
    const size_t first = first_column_axis(graph, node);
    const Expr column = flatten(std::span(group.stages.at(*id).index).subspan(first),
                                std::span(node.type.shape).subspan(first));
    if (const std::optional<int> slot = contiguous_slot(column)) return slot;
  }
  std::optional<int> fastest;
  double most_bytes = 0;
  for (const auto& [node, read] : group.reads) {
    const Buffer& buffer = plan.buffers[read.buffer];
    const std::optional<int> slot =
        contiguous_slot(offset_of(read.accesses.front().index, buffer.strides));
    if (slot && std::ranges::count(written, *slot) > 0 &&
        estimated_bytes(buffer.type) > most_bytes) {
      fastest = slot;
      most_bytes = estimated_bytes(buffer.type);
    }
  }
  return fastest;
}

/// Whether the axis `fastest` is shorter than a vector, and `coordinate` goes on from one such
/// short row to the next in a tensor that `group` reads, as the groups of a convolution do.
bool continues_short_rows(const Plan& plan, const Group& group, const Expr& coordinate,
                          int fastest) {
  constexpr int64_t kVector = 16;
  const Expr& length = group.domain.axis(fastest).extent;
  const std::optional<int> slot = contiguous_slot(coordinate);
  if (!slot || length.bounds().max >= kVector) return false;
  return std::ranges::any_of(std::views::values(group.reads), [&](const Read& read) {
    const Expr offset = offset_of(read.accesses.front().index, plan.buffers[read.buffer].strides);
    return coefficient_of(offset, *slot) == length;
  });
}

/// For each buffer that a plain contraction reads: by axis, whether it is only summed along.
std::map<BufferId, std::vector<bool>> find_summed_axes(const Plan& plan) {
  std::map<BufferId, std::vector<bool>> summed;
  for (const Group& group : plan.groups) {
    if (!group.is<form::Products>()) continue;
    const std::vector<int> inner = group.domain.slots(/*parallel=*/false);
    for (const auto& [node, read] : group.reads) {
      std::vector<bool> axes;
      for (const Expr& coordinate : read.accesses.front().index) {
        axes.push_back(coordinate.has_indices() &&
                       std::ranges::includes(inner, index_slots(coordinate)));
      }
      summed.emplace(read.buffer, std::move(axes));
    }
  }
  return summed;
}

/// For each buffer with a value for each score of an attention, as a bias has: the axis of the
/// keys.
std::map<BufferId, size_t> find_key_axes(const Plan& plan) {
  std::map<BufferId, size_t> key_axes;
  for (const Group& group : plan.groups) {
    const auto* chain = std::get_if<form::Chain>(&group.form);
    if (chain == nullptr) continue;
    const Index& keys = group.stages.at(chain->outer).position;
    const std::vector<int> parallel = group.domain.slots(/*parallel=*/true);
    const auto is_inner = [&](const Expr& coordinate) {
      return !std::ranges::includes(parallel, index_slots(coordinate));
    };
    for (const auto& [node, read] : group.reads) {
      const Index& index = read.accesses.front().index;
      const auto found = std::ranges::find_first_of(index, keys);
      if (found != index.end() && is_inner(*found) && std::ranges::count_if(index, is_inner) == 1)
        key_axes.emplace(read.buffer, found - index.begin());
    }
  }
  return key_axes;
}

}  // namespace

Strides strides_by_rank(const Shape& shape, const std::function<int(size_t)>& rank_of) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, rank_of);
  Strides strides(shape.size());
  Expr stride = 1;
  for (const int axis : std::views::reverse(order)) {
    strides[axis] = stride;
    stride = stride * shape[axis];
  }
  return strides;
}

void choose_layouts(const Graph& graph, Plan& plan) {
  if (std::ranges::none_of(plan.groups, &Group::contracts)) return;
  const std::map<BufferId, std::vector<bool>> summed = find_summed_axes(plan);
  const std::map<BufferId, size_t> key_axes = find_key_axes(plan);
  for (const Group& group : plan.groups) {
    for (const Write& write : group.writes) {
      Buffer& buffer = plan.buffers[write.buffer];
      // The elements of a packed type share bytes with their row-major neighbours.
      if (buffer.kind != Buffer::Kind::Temporary || is_packed(buffer.type.dtype)) continue;
      if (const auto keys = key_axes.find(write.buffer);
          keys != key_axes.end() && !group.contracts()) {
        buffer.strides =
            strides_by_rank(buffer.type.shape, [&](size_t axis) { return axis == keys->second; });
        continue;
      }
      const std::optional<int> fastest =
          fastest_slot(graph, plan, group, index_slots(flatten(write.index, buffer.type.shape)));
      if (!fastest) continue;
      const auto reader = summed.find(write.buffer);
      buffer.strides = strides_by_rank(buffer.type.shape, [&](size_t axis) {
        if (contiguous_slot(write.index[axis]) == fastest) return 3;
        if (continues_short_rows(plan, group, write.index[axis], *fastest)) return 2;
        return reader != summed.end() && reader->second[axis] ? 1 : 0;
      });
    }
  }
}

}  // namespace frit::impl::fusion
