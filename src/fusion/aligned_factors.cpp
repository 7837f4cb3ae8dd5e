#include "fusion/aligned_factors.hpp"

#include <algorithm>
#include <utility>

#include "fusion/layouts.hpp"
#include "graph/product_sizes.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::fusion {
namespace {

/// An axis of a tensor that one axis of a group runs along in aligned pieces.
struct AlignedAxis {
  size_t axis = 0;
  int slot = 0;
  bool is_depth = false;
  bool is_contiguous = false;
};

struct FactorRead {
  NodeId node = 0;
  std::vector<AlignedAxis> axes;
};

class FactorAligner {
 public:
  FactorAligner(const Graph& graph, const Tuning& tuning, Plan& plan)
      : graph_(graph), load_bytes_(tuning.fusion.factor_load_bytes), plan_(plan) {}

  void run() {
    for (Group& group : std::exchange(plan_.groups, {})) {
      if (group.is<form::Products>() && has_windows(group)) align(group);
      plan_.groups.push_back(std::move(group));
    }
  }

 private:
  /// Whether another tensor gives some of its coordinates.
  static bool is_gathered(const Group& group, const Read& read) {
    return std::ranges::any_of(read.accesses, [&](const Access& access) {
      return std::ranges::any_of(group.domain.slots_in(access.index),
                                 [](int slot) { return slot >= kFirstLoadedSlot; });
    });
  }

  /// Whether some coordinate moves with both the results and the depth.
  static bool has_windows(const Group& group) {
    const auto is_window = [&](const Expr& coordinate) {
      const std::vector<int> slots = group.domain.slots_in({&coordinate, 1});
      const auto is_parallel = [&](int slot) { return group.domain.axis(slot).parallel; };
      return std::ranges::any_of(slots, is_parallel) && !std::ranges::all_of(slots, is_parallel);
    };
    return std::ranges::any_of(group.reads, [&](const auto& entry) {
      return !is_gathered(group, entry.second) &&
             std::ranges::any_of(entry.second.accesses.front().index, is_window);
    });
  }

  void align(Group& group) {
    constexpr double kLeastProducts = 1 << 22;
    constexpr double kLeastSide = 16;
    constexpr double kDepthOfASmallResult = 8;  // In lengths of its longer side.
    const auto [batch, rows, columns, depth] =
        product_sizes(graph_, graph_[last_contraction(graph_, group).value()]);
    if (batch * rows * columns * depth < kLeastProducts || std::min(rows, columns) < kLeastSide) {
      return;
    }
    const std::vector<FactorRead> factors = factors_of(group);
    const std::optional<int> depth_slot = common_depth(factors);
    // The gradient of the weights shares its operands with convolutions that sum over channels.
    const bool prefers_outer = depth > kDepthOfASmallResult * std::max(rows, columns);
    for (const auto& [node, axes] : factors) {
      std::optional<std::pair<int, size_t>> best;
      for (const AlignedAxis& each : axes) {
        if (each.is_depth && each.slot != depth_slot) continue;
        const bool is_preferred = each.is_depth != prefers_outer;
        // A plain convolution without aligned channels has nothing to gain from another order.
        if (!each.is_depth && !each.is_contiguous && depth < rows) continue;
        best = std::max(
            best, std::optional(std::pair(each.is_contiguous ? 2 : int{is_preferred}, each.axis)));
      }
      if (best) put_innermost(node, best->second, group);
    }
  }

  [[nodiscard]] std::vector<FactorRead> factors_of(const Group& group) const {
    std::vector<FactorRead> factors;
    for (const auto& [node, read] : group.reads) {
      if (is_gathered(group, read)) continue;
      const Buffer& buffer = plan_.buffers[read.buffer];
      const auto is_summed = [&](const Access& access) {
        return std::ranges::any_of(group.domain.slots_in(access.index),
                                   [&](int slot) { return !group.domain.axis(slot).parallel; });
      };
      const auto access = std::ranges::find_if(read.accesses, is_summed);
      // A copy of a tensor that repeats its elements could be far larger than it is.
      if (access == read.accesses.end() || is_packed(buffer.type.dtype) ||
          std::ranges::count(buffer.strides, 0) > 0) {
        continue;
      }
      factors.push_back({node, aligned_axes(group.domain, buffer, *access)});
    }
    return factors;
  }

  [[nodiscard]] std::vector<AlignedAxis> aligned_axes(const Domain& domain, const Buffer& buffer,
                                                      const Access& access) const {
    const int64_t width = load_bytes_ / byte_size(buffer.type.dtype);
    const auto is_aligned = [&](const Expr& count) { return known_divisor(count) % width == 0; };
    std::vector<AlignedAxis> found;
    for (const Domain::Axis& along : domain.axes()) {
      const auto moves = [&](const Expr& expr) { return coefficient_of(expr, along.slot) != 0; };
      if (!is_aligned(along.extent) || std::ranges::count_if(access.index, moves) != 1 ||
          std::ranges::any_of(access.guards, moves)) {
        continue;
      }
      const size_t axis = std::ranges::find_if(access.index, moves) - access.index.begin();
      const Expr start = access.index[axis] - along.index();
      if (moves(start) || !is_aligned(start) || !is_aligned(buffer.type.shape[axis])) continue;
      found.push_back({axis, along.slot, !along.parallel, buffer.strides[axis] == 1});
    }
    return found;
  }

  /// The loop along the depth has one fastest axis, which must suit all the factors.
  static std::optional<int> common_depth(std::span<const FactorRead> factors) {
    std::map<int, std::pair<size_t, int>> votes;  // The factors that it suits, and as they lie.
    for (const FactorRead& factor : factors) {
      for (const AlignedAxis& each : factor.axes) {
        if (!each.is_depth) continue;
        ++votes[each.slot].first;
        votes[each.slot].second += each.is_contiguous ? 1 : 0;
      }
    }
    const auto best = std::ranges::max_element(votes, {}, [](const auto& it) { return it.second; });
    const bool suits_both = best != votes.end() && best->second.first > 1;
    return suits_both ? std::optional(best->first) : std::nullopt;
  }

  void put_innermost(NodeId node, size_t axis, Group& reader) {
    BufferId& source = reader.reads.at(node).buffer;
    const bool is_first_wish = settled_.insert(source).second;
    Buffer buffer = plan_.buffers[source];
    if (buffer.strides[axis] == 1) return;
    buffer.strides = strides_by_rank(buffer.type.shape, [&](size_t at) { return int{at == axis}; });
    if (buffer.kind == Buffer::Kind::Temporary && is_first_wish) {
      plan_.buffers[source] = std::move(buffer);
      return;
    }
    const auto [entry, is_new] = copies_.try_emplace({node, axis}, plan_.buffers.size());
    if (is_new) add_copy(node, source, std::move(buffer));
    source = entry->second;
  }

  /// It runs just before its first reader, so it sees the same elements as that would.
  void add_copy(NodeId node, BufferId source, Buffer buffer) {
    const auto copy = static_cast<BufferId>(plan_.buffers.size());
    Group& group = plan_.groups.emplace_back(copying_group(graph_, node, {&copy, 1}));
    group.reads[node] = {source, {{group.writes.front().index}}};
    group.prepares = buffer.is_constant;
    plan_.refusals.try_emplace(node, Refusal::Layout);
    buffer.kind = Buffer::Kind::Temporary;
    plan_.buffers.push_back(std::move(buffer));
  }

  const Graph& graph_;
  int load_bytes_;
  Plan& plan_;
  std::set<BufferId> settled_;  ///< A convolution relies on their layout.
  /// By value and innermost axis. One buffer holds several values in turn, if scatters update it.
  std::map<std::pair<NodeId, size_t>, BufferId> copies_;
};

}  // namespace

void align_factors(const Graph& graph, const Tuning& tuning, Plan& plan) {
  if (tuning.fusion.factor_load_bytes > 0) FactorAligner(graph, tuning, plan).run();
}

}  // namespace frit::impl::fusion
