#include "schedule/arrange_axes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;

/// The offsets of the accesses that span the most axes first, and stores before loads.
std::vector<Expr> offsets_by_weight(const Kernel& kernel) {
  std::vector<const Instruction*> accesses;
  for (const Instruction& value : kernel.values) {
    if (value.is_access()) accesses.push_back(&value);
  }
  std::ranges::stable_sort(accesses, std::greater(), [](const Instruction* access) {
    return std::pair(tile::axes_in(access->expr).size(), access->is<inst::Store>());
  });
  std::vector<Expr> offsets;
  for (const Instruction* access : accesses) offsets.push_back(access->expr);
  return offsets;
}

/// The stride of `axis` in the first of `offsets` that moves along it evenly.
double leading_stride(std::span<const Expr> offsets, int axis) {
  for (const Expr& offset : offsets) {
    const std::optional<Expr> stride = coefficient_of(offset, axis);
    if (stride && *stride != 0) return std::abs(estimate(*stride));
  }
  return INFINITY;
}

std::vector<int> memory_order(const Kernel& kernel) {
  const std::vector<Expr> offsets = offsets_by_weight(kernel);
  const bool inner_order_matters = tile::scatters(kernel) || tile::find_ordered(kernel);
  std::vector<double> strides;
  for (int axis = 0; const tile::Axis& properties : kernel.axes) {
    const bool fixed = inner_order_matters && !properties.parallel;
    strides.push_back(fixed ? 0 : leading_stride(offsets, axis));
    ++axis;
  }
  std::vector<int> order(kernel.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) {
    return std::pair(kernel.axes[axis].parallel, strides[axis]);
  });
  return order;
}

bool can_merge(const Kernel& kernel, int outer, int inner) {
  if (kernel.axes[outer].parallel != kernel.axes[inner].parallel) return false;
  return std::ranges::all_of(kernel.values, [&](const Instruction& value) {
    return treats_as_one(kernel, value, outer, inner);
  });
}

}  // namespace

bool treats_as_one(const Kernel& kernel, const Instruction& value, int outer, int inner) {
  const auto is_even = [&](const Expr& expr) {
    const std::optional<Expr> inner_stride = coefficient_of(expr, inner);
    return inner_stride && !inner_stride->has_indices() &&
           coefficient_of(expr, outer) == *inner_stride * kernel.axes[inner].extent;
  };
  return value.inner.contains(outer) == value.inner.contains(inner) && is_even(value.expr) &&
         std::ranges::all_of(value.conditions, is_even);
}

void arrange_axes(Kernel& kernel) {
  // A run of merged axes is named by its innermost member. The others' indices become 0.
  std::vector<tile::Axis> axes;
  std::vector<int> new_axis(kernel.axes.size());
  std::vector<int> named_by;
  for (const int axis : memory_order(kernel)) {
    if (!named_by.empty() && can_merge(kernel, named_by.back(), axis)) {
      axes.back().extent = axes.back().extent * kernel.axes[axis].extent;
      named_by.back() = axis;
    } else {
      axes.push_back(kernel.axes[axis]);
      named_by.push_back(axis);
    }
    new_axis[axis] = static_cast<int>(axes.size()) - 1;
  }
  kernel.axes = std::move(axes);
  tile::rewrite_expressions(kernel, [&](const Expr& expr) {
    return replace_indices(expr, [&](int slot, const Expr& /*extent*/) -> std::optional<Expr> {
      if (slot >= tile::checked_slot(0)) return std::nullopt;
      return named_by[new_axis[slot]] == slot ? kernel.index(new_axis[slot]) : 0;
    });
  });
  for (Instruction& value : kernel.values) {
    value.inner = value.inner.renumbered([&](int axis) { return new_axis[axis]; });
  }
}

Kernel restricted(const Kernel& kernel, AxisSet kept, AxisSet inner) {
  std::vector<tile::Axis> axes;
  std::vector<int> new_axis(kernel.axes.size());
  for (const int axis : kept.list()) {
    new_axis[axis] = static_cast<int>(axes.size());
    axes.push_back({kernel.axes[axis].extent, !inner.contains(axis)});
  }
  Kernel result = tile::with_axes(kernel, axes, [&](int axis) { return new_axis[axis]; });
  arrange_axes(result);
  return result;
}

}  // namespace frit::impl::schedule
