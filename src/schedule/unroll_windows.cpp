#include "schedule/unroll_windows.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernel/tile_builder.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

constexpr int64_t kMostTaps = 49;
/// Vectors of channels need no masks, so loops over a larger window do as well as its copies.
constexpr int64_t kMostTapsAcrossChannels = 16;
constexpr int64_t kMostInstructions = 400;
constexpr int64_t kWidestStride = 4;

/// Whether neighbouring windows of `load` lie close enough to share vectors.
bool has_near_neighbours(const Kernel& kernel, const Instruction& load) {
  return std::ranges::any_of(kernel.parallel_axes().list(), [&](int axis) {
    const int64_t stride = tile::constant_step(load.expr, axis);
    return stride != 0 && std::abs(stride) <= kWidestStride;
  });
}

/// Whether `load` is contiguous along one of `channels`. Register tiles then take a vector of
/// those.
bool lies_along(const Kernel& kernel, const Instruction& load, AxisSet channels) {
  constexpr double kLeastChannels = 8;
  return std::ranges::any_of(channels.list(), [&](int axis) {
    return tile::constant_step(load.expr, axis) == 1 &&
           kernel.axes[axis].estimated_length() >= kLeastChannels;
  });
}

bool slides_along_memory(const Instruction& root, const Instruction& load) {
  return std::ranges::any_of(root.inner.list(), [&](int axis) {
    return std::abs(estimate(coefficient_of(load.expr, axis).value_or(1))) <= kWidestStride;
  });
}

bool is_small_window(const Kernel& kernel, std::span<const AxisSet> varying, ValueId id) {
  const Instruction& root = kernel[id];
  if (!root.reduces() || !info(root.reduction()).step || varying[id] != kernel.parallel_axes()) {
    return false;
  }
  const auto is_cut = [&](int axis) { return kernel.axes[axis].window.has_value(); };
  if (std::ranges::any_of(root.inner.list(), is_cut)) return false;
  // Such a store may update what the window reads, and would run before the copies of the window.
  const auto stores_along = [&](const Instruction& value) {
    return value.is<inst::Store>() && value.inner.intersects(root.inner);
  };
  if (std::ranges::any_of(kernel.values, stores_along)) return false;
  const int64_t taps = tile::point_count(kernel, root.inner).as_constant().value_or(0);
  const std::vector<ValueId> values = tile::cone(kernel, root.operands);
  if (taps == 0 || taps > kMostTaps || taps * std::ssize(values) > kMostInstructions) return false;

  // A dot whose factors both have axes of their own is better off in register tiles.
  const AxisSet left = varying[root.operands.front()] - root.inner;
  const AxisSet right = varying[root.operands.back()] - root.inner;
  if (!left.includes(right) && !right.includes(left)) return false;
  bool is_window = root.is<inst::Dot>() || root.inner.size() > 1;
  for (const ValueId part : values) {
    const Instruction& value = kernel[part];
    if (value.reduces() || value.is<inst::Check>()) return false;
    if (!value.is<inst::Load>() || !varying[part].includes(left | right)) continue;
    if (!has_near_neighbours(kernel, value)) return false;
    if (root.is<inst::Dot>() && left != right && lies_along(kernel, value, left & right))
      return false;
    if (taps > kMostTapsAcrossChannels && !slides_along_memory(root, value)) return false;
    is_window |= !value.conditions.empty();
  }
  return is_window;
}

ValueId unrolled(tile::Builder& ir, const Kernel& source, const Instruction& root) {
  const std::vector<int> axes = root.inner.list();
  const Shape extents = tile::extents_of(source, root.inner);
  ValueId total = ir.constant(identity(root.reduction(), root.type));
  for (int64_t tap = 0; tap < element_count(extents).constant_term(); ++tap) {
    const Index coordinates = unflatten(tap, extents);
    const auto index_of = [&](int axis, const Expr& /*extent*/) -> std::optional<Expr> {
      if (!root.inner.contains(axis)) return std::nullopt;
      return coordinates[std::ranges::find(axes, axis) - axes.begin()];
    };
    const ValueId first = ir.copy(source, root.operands.front(), index_of);
    total = ir.accumulate(root, total, first, ir.copy(source, root.operands.back(), index_of));
  }
  return total;
}

}  // namespace

void unroll_windows(Kernel& kernel) {
  if (!kernel.reduces() || tile::has_chain(kernel)) return;
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> /*new_ids*/) -> std::optional<ValueId> {
    if (!is_small_window(kernel, varying, id)) return std::nullopt;
    return unrolled(ir, kernel, kernel[id]);
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
