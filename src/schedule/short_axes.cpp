#include "schedule/short_axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "kernel/tile_builder.hpp"
#include "schedule/arrange_axes.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

AxisSet without_axis(AxisSet axes, int removed) {
  const AxisSet rest = axes - AxisSet::of(removed);
  return rest.renumbered([&](int axis) { return axis > removed ? axis - 1 : axis; });
}

/// The indices of the axes that are left, with `coordinate` for that of the `removed` one.
IndexReplacer indices_without(int removed, const Expr& coordinate) {
  return [=](int axis, const Expr& extent) {
    return axis == removed ? coordinate : Expr::index(axis > removed ? axis - 1 : axis, extent);
  };
}

Kernel axes_without(const Kernel& kernel, int removed) {
  Kernel result{kernel.axes};
  result.axes.erase(result.axes.begin() + removed);
  const IndexReplacer index_of = indices_without(removed, 0);
  for (tile::Axis& axis : result.axes) {
    if (!axis.window) continue;
    axis.window = {replace_indices(axis.window->begin, index_of),
                   replace_indices(axis.window->end, index_of)};
  }
  return result;
}

bool has_part_in_windows(const Kernel& kernel, int axis) {
  return kernel.axes[axis].window || tile::window_pickers(kernel).contains(axis);
}

/// Whether `access` takes its smallest steps along `axis`, and small ones along a long axis too.
bool is_innermost_of_records(const Kernel& kernel, const Instruction& access, int axis) {
  constexpr double kLongAxis = 16;
  const auto step_along = [&](int each) {
    const int64_t step = tile::constant_step(access.expr, each);
    return step == 0 ? kUnboundedAbove : std::abs(step);
  };
  bool has_records = false;
  for (const int other : (tile::axes_in(access.expr) - AxisSet::of(axis)).list()) {
    if (step_along(other) <= step_along(axis)) return false;
    has_records |= step_along(other) <= tile::kMostFields &&
                   estimate(kernel.axes[other].visited_length()) >= kLongAxis;
  }
  return has_records;
}

bool can_unroll(const Kernel& kernel, int axis) {
  const auto has_steps = [&](const Instruction& value) {
    if (const auto* dot = std::get_if<inst::Dot>(&value.kind)) {
      return value.inner == AxisSet::of(axis) && !dot->words && !dot->scales_blocks;
    }
    return !value.reduces() || !value.inner.contains(axis) || info(value.reduction()).step;
  };
  return !has_part_in_windows(kernel, axis) && std::ranges::all_of(kernel.values, has_steps);
}

bool gains_from_unrolling(const Kernel& kernel, int axis, int lanes) {
  constexpr int64_t kAlwaysShort = 4;
  constexpr int64_t kMostWork = 640;
  constexpr double kManyPoints = 16384;  // Fewer do not repay compiling many copies.
  const int64_t extent = kernel.axes[axis].extent.as_constant().value_or(0);
  if (extent == 0 || extent > std::max<int64_t>(lanes, kAlwaysShort)) return false;
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const auto points = [&](const Instruction& access) {
    return estimate(tile::point_count(kernel, tile::axes_in(access.expr)));
  };
  const double most_points = std::ranges::max(kernel.values | std::views::transform(points));
  int64_t work = 0;
  bool is_depth = false;
  bool is_innermost = false;
  bool parts_lanes = false;  // A vector along it would be reduced, or cut.
  for (ValueId id = 0; const Instruction& value : kernel.values) {
    const bool is_reduced = value.reduces() && value.inner.contains(axis);
    if (!varying[id++].contains(axis) && !is_reduced) continue;
    work += value.is<inst::Map>() ? info(value.op().value()).cost : 1;
    is_depth |= value.is<inst::Dot>();
    is_innermost |= value.is_access() && 2 * points(value) >= most_points &&
                    is_innermost_of_records(kernel, value, axis);
    parts_lanes |= is_reduced || value.is<inst::Test>();
  }
  if (work * extent > kMostWork) return false;
  if (extent <= kAlwaysShort) return is_innermost || is_depth;
  return is_innermost && most_points >= kManyPoints && (parts_lanes || 2 * extent < lanes);
}

/// Adds `value`, or what it comes to now that some of its conditions are decided.
ValueId add_decided(tile::Builder& ir, Instruction value) {
  const Kernel& kernel = ir.kernel();
  std::erase_if(value.conditions, provably_nonnegative);
  const bool fails = std::ranges::any_of(
      value.conditions, [](const Expr& condition) { return provably_lt(condition, 0); });
  if (fails && (value.is<inst::Load>() || value.is<inst::Test>())) {
    return ir.constant(Scalar::from_bits(value.type, 0));
  }
  if (value.is<inst::Test>() && value.conditions.empty()) {
    return ir.constant(Scalar::highest(DType::Bool));
  }
  if (value.op() == Op::Select && kernel[value.operands[0]].is<inst::Constant>()) {
    return value.operands[kernel[value.operands[0]].as<inst::Constant>().value.bits() != 0 ? 1 : 2];
  }
  return ir.add(std::move(value));
}

/// The reduction or the dot `root` over all `coordinates`, each of which has new ids of its own.
ValueId fold_coordinates(tile::Builder& ir, const Instruction& root, AxisSet other_axes,
                         std::span<const std::vector<ValueId>> coordinates) {
  ValueId total = ir.constant(identity(root.reduction(), root.type));
  for (const std::vector<ValueId>& ids : coordinates) {
    total = ir.accumulate(root, total, ids[root.operands.front()], ids[root.operands.back()]);
  }
  return other_axes.empty() ? total : ir.reduce(root.reduction(), total, other_axes);
}

Kernel with_axis_unrolled(const Kernel& kernel, int axis) {
  Kernel result = axes_without(kernel, axis);
  tile::Builder ir(result);
  std::vector<std::vector<ValueId>> coordinates(kernel.axes[axis].extent.constant_term());
  for (const Instruction& original : kernel.values) {
    const AxisSet inner = without_axis(original.inner, axis);
    if (original.reduces() && original.inner.contains(axis)) {
      const ValueId total = fold_coordinates(ir, original, inner, coordinates);
      for (std::vector<ValueId>& ids : coordinates) ids.push_back(total);
      continue;
    }
    for (int64_t coordinate = 0; std::vector<ValueId>& ids : coordinates) {
      Instruction value = tile::renumbered(original, ids, indices_without(axis, coordinate++));
      value.inner = inner;
      ids.push_back(add_decided(ir, std::move(value)));
    }
  }
  tile::remove_dead_code(result);
  return result;
}

}  // namespace

bool has_plain_stages(const Kernel& kernel) {
  return !tile::scatters(kernel) && !tile::find_ordered(kernel) && !tile::find_stream(kernel);
}

Kernel with_axes_merged(const Kernel& kernel, int outer, int inner) {
  const Expr extent = kernel.axes[inner].extent;
  const int position = outer > inner ? outer - 1 : outer;
  Kernel result = axes_without(kernel, inner);
  result.axes[position].extent = kernel.axes[outer].extent * extent;
  const Expr merged = result.index(position);
  const IndexReplacer others = indices_without(inner, floor_mod(merged, extent));
  const auto index_of = [&](int axis, const Expr& its_extent) {
    return axis == outer ? floor_div(merged, extent) : others(axis, its_extent);
  };
  std::vector<ValueId> ids;
  for (const Instruction& original : kernel.values) {
    Instruction value = tile::renumbered(original, ids, index_of);
    value.inner = without_axis(value.inner, inner);
    ids.push_back(result.add(std::move(value)));
  }
  tile::rewrite_expressions(result, rejoin_divisions);
  return result;
}

void unroll_short_axes(Kernel& kernel, int lanes) {
  if (lanes == 0 || !has_plain_stages(kernel)) return;
  for (auto axis = static_cast<int>(kernel.axes.size()); axis-- > 0;) {
    if (gains_from_unrolling(kernel, axis, lanes) && can_unroll(kernel, axis)) {
      kernel = with_axis_unrolled(kernel, axis);
    }
  }
}

void merge_short_axis(Kernel& kernel, int lanes) {
  constexpr double kLongestRow = 2048;
  constexpr double kLeastReuse = 16;
  const int last = kernel.parallel_axes().size() - 1;
  if (lanes == 0 || last < 1 || !has_plain_stages(kernel) || has_part_in_windows(kernel, last - 1))
    return;
  const Expr extent = kernel.axes[last].extent;
  const Expr row = kernel.axes[last - 1].extent * extent;
  const int64_t length = extent.as_constant().value_or(0);
  if (length % lanes == 0 || length > int64_t{3} * lanes || estimate(row) > kLongestRow) return;

  // The loop around that over the row: the reduced axis if there is one.
  const int rows = last + 1 < std::ssize(kernel.axes) ? last + 1 : last - 2;
  if (rows < 0 || estimate(kernel.axes[rows].visited_length()) < kLeastReuse) return;
  const auto allows_merging = [&](const Instruction& value) {
    if (value.is<inst::Dot>()) return false;
    const bool is_shared = value.is_direct_load() && value.conditions.empty() &&
                           !tile::axes_in(value.expr).contains(rows);
    return is_shared || treats_as_one(kernel, value, last - 1, last);
  };
  if (!std::ranges::all_of(kernel.values, allows_merging)) return;

  kernel = with_axes_merged(kernel, last - 1, last);
}

}  // namespace frit::impl::schedule
