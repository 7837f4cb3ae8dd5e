#include "schedule/phases/separate_stages.hpp"

#include <algorithm>

#include "kernel/tile_builder.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/phases/chunks.hpp"
#include "schedule/phases/split_reduction.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// Takes away what only a stream may have.
void unstream(Kernel& kernel) {
  for (tile::Axis& axis : kernel.axes) axis.streamed = false;
  for (Instruction& value : kernel.values) {
    if (value.reduces()) value.conditions.clear();
    if (value.is<inst::Reduce>()) value.operands.resize(1);
  }
  tile::remove_dead_code(kernel);
}

/// Drops the inner axes that nothing loops over, and makes parallel those along which every store
/// and every reduction has independent results.
void free_axes(Kernel& kernel) {
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  AxisSet used = kernel.parallel_axes();
  std::optional<AxisSet> common;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    if (!kernel[id].reduces() && !kernel[id].is<inst::Store>()) continue;
    used |= kernel[id].inner;
    common = common.value_or(varying[id]) & varying[id];
  }
  kernel = restricted(kernel, used, used - common.value());
}

Kernel with_stores(const Kernel& source, const std::function<bool(ValueId)>& keeps) {
  return tile::rebuild(source, [&](tile::Builder& ir, ValueId id,
                                   std::span<const ValueId> /*new_ids*/) {
    // A dead constant takes the place of a store that goes.
    return source[id].is<inst::Store>() && !keeps(id) ? std::optional(ir.index(0)) : std::nullopt;
  });
}

/// Moves the first stage of a kernel, and what follows from its results alone, to a kernel of its
/// own.
class Peeler {
 public:
  Peeler(BoundKernel& rest, const AddTemporary& add_temporary)
      : rest_(rest),
        source_(rest.kernel),
        add_temporary_(add_temporary),
        varying_(tile::varying_axes(source_)),
        stage_(tile::ordered_stages(source_).front()),
        moves_(source_.values.size()) {}

  BoundKernel run() && {
    find_moved_values();
    Kernel first = source_;
    for (ValueId id = 0; id < source_.values.size(); ++id) {
      if (moves_[id] && is_needed_later(id)) hand_over(id, first);
    }
    first = with_stores(first, [&](ValueId id) { return id >= moves_.size() || moves_[id]; });
    const Kernel later = tile::rebuild(
        source_,
        [&](tile::Builder& ir, ValueId id,
            std::span<const ValueId> /*new_ids*/) -> std::optional<ValueId> {
          if (!moves_[id]) return std::nullopt;
          if (!buffers_.contains(id)) return ir.index(0);  // Nothing uses it.
          return ir.load(buffers_.at(id), source_[id].type, position_along(source_, varying_[id]));
        });
    rest_.kernel = later;
    return rest_.with(std::move(first));
  }

 private:
  /// What is computed once for each row goes along, such as the reciprocal of a deviation.
  void find_moved_values() {
    const AxisSet parallel = source_.parallel_axes();
    std::vector<bool> needs_others(source_.values.size());
    for (const ValueId root : stage_.roots) moves_[root] = true;
    for (ValueId id = 0; id < source_.values.size(); ++id) {
      const Instruction& value = source_[id];
      if (moves_[id]) continue;
      const auto any_operand = [&](const std::vector<bool>& flags) {
        return std::ranges::any_of(value.operands,
                                   [&](ValueId operand) -> bool { return flags[operand]; });
      };
      needs_others[id] = value.reduces() || any_operand(needs_others);
      const bool can_move =
          value.is<inst::Map>() || (value.is<inst::Store>() && !rest_.overwrites_input);
      moves_[id] = can_move && any_operand(moves_) && !needs_others[id] && varying_[id] == parallel;
    }
  }

  [[nodiscard]] bool is_needed_later(ValueId id) const {
    for (ValueId user = id + 1; user < source_.values.size(); ++user) {
      if (!moves_[user] && std::ranges::count(source_[user].operands, id) > 0) return true;
    }
    return false;
  }

  void hand_over(ValueId id, Kernel& first) {
    const DType type = source_[id].type;
    buffers_[id] = rest_.number_of(add_temporary_(type, tile::point_count(source_, varying_[id])));
    tile::Builder(first).store(buffers_[id], position_along(source_, varying_[id]), id,
                               varying_[id] - source_.parallel_axes());
  }

  BoundKernel& rest_;
  const Kernel source_;
  const AddTemporary& add_temporary_;
  std::vector<AxisSet> varying_;
  tile::Stage stage_;
  std::vector<bool> moves_;         ///< By value.
  std::map<ValueId, int> buffers_;  ///< Of the values that are handed over.
};

}  // namespace

std::vector<BoundKernel> separate_stages(BoundKernel whole, const AddTemporary& add_temporary) {
  unstream(whole.kernel);
  std::vector<BoundKernel> kernels;
  while (!whole.kernel.values.empty()) {
    free_axes(whole.kernel);
    const bool is_pointwise = whole.kernel.parallel_axes().size() == std::ssize(whole.kernel.axes);
    if (is_pointwise || (can_split(whole.kernel) && !tile::has_chain(whole.kernel))) {
      kernels.push_back(std::move(whole));
      break;
    }
    kernels.push_back(Peeler(whole, add_temporary).run());
    free_axes(kernels.back().kernel);
  }
  return kernels;
}

}  // namespace frit::impl::schedule
