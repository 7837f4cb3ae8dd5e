// Values that are computed ahead into scratch memory: packed factors, and transposed tiles.

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::AxisSet;

/// Asks for the row that the next square down will read in place of that at `point`.
void prefetch_next_square(const Point& point, const Copy& copy, const Loops& loops) {
  for (const tile::ValueId id : loops.values()) {
    const tile::Instruction& load = point.context().kernel[id];
    if (!load.is_direct_load()) continue;
    Location below = point.location(id);
    below.offset = below.offset + coefficient_of(below.offset, copy.to).value_or(0) * copy.lanes;
    if (const auto address = point.contiguous(below, 0)) point.builder().prefetch(*address);
  }
}

/// Copies the square whose corner is `point`. Scratch memory is padded to whole squares, so a
/// square at the edge just repeats its last row.
void copy_square(const Point& point, const Copy& copy, const Loops& loops, const Location& saved) {
  const tile::Range& rows = point.range(copy.to);
  Values vectors;
  for (int row = 0; row < copy.lanes; ++row) {
    Point source = point;
    source.bind(copy.to, point.scalar(rows.begin + min(row, rows.length() - 1)));
    vectors.push_back(point.builder().splat(source.value(copy.value, 0), copy.lanes));
    prefetch_next_square(source, copy, loops);
  }
  Point target = point;
  target.bind(copy.to, point.scalar(rows.begin));
  target.vectorise({copy.to, copy.lanes});
  for (int column = 0; const Value vector : transposed(std::move(vectors))) {
    target.store(saved.shifted(copy.from, column++), 0, vector);
  }
}

void copy_squares(Point& plane, const Copy& copy, const Loops& loops, const Location& saved) {
  Loops::over_blocks(plane, copy.to, copy.lanes, {}, [&](Point& rows, const Values& /*carried*/) {
    loops.for_each(rows, {&copy.from, 1},
                   [&](Point& corner) { copy_square(corner, copy, loops, saved); });
    return Values{};
  });
}

/// The axes that have one coordinate in a task.
AxisSet bound_axes(Task& task) {
  return task.point().context().kernel.parallel_axes() - task.looped();
}

/// Those of the copy's joins that the task has loops for.
std::vector<Copy::Join> joins_of(Task& task, const Copy& copy) {
  std::vector<Copy::Join> joins = copy.joins;
  std::erase_if(joins, [&](const Copy::Join& join) {
    return bound_axes(task).intersects(AxisSet::of(join.unit) | AxisSet::of(join.other));
  });
  return joins;
}

/// The axes that a copy loops over, from the outermost on.
std::vector<int> axes_of(Task& task, const Copy& copy) {
  AxisSet axes = task.point().context().varying[copy.value] - bound_axes(task);
  for (const Copy::Join& join : joins_of(task, copy)) axes = axes - AxisSet::of(join.other);
  std::vector<int> order = (axes | AxisSet::of(copy.to)).ending_with(copy.to);
  // The taps of a window lie as far apart as its places do, even if a task has only one place.
  std::ranges::stable_sort(std::span(order).first(order.size() - 1), {}, [&](int axis) {
    const auto join = std::ranges::find(copy.joins, axis, &Copy::Join::other);
    return join == copy.joins.end() ? axis : std::min(axis, join->unit);
  });
  return order;
}

/// Outside the loops of a copy. The unit of a join runs past its own end, but only to where some
/// other pair of coordinates would lead, or between two such places. So what the kernel's
/// expressions assume of their indices still holds.
Point start_of_copy(Task& task, const Copy& copy) {
  Point start = task.point();
  for (const Copy::Join& join : joins_of(task, copy)) {
    const tile::Range unit = start.range(join.unit);
    const Expr further = std::abs(join.step) * (start.range(join.other).length() - 1);
    start.bind(join.other, start.scalar(task.start_of(join)));
    start.set_range(join.unit, {unit.begin, unit.end + further});
  }
  return start;
}

}  // namespace

StagePlan stage_of(const Context& context, const Copy& copy) {
  const AxisSet inner = context.varying[copy.value] - context.kernel.parallel_axes();
  return {.stage = {inner, {copy.value}},
          .vector_axis = copy.from,
          .lanes = copy.lanes,
          .copies = copy.vectors,
          .masks_are_cheap = context.target.masked_access_bits == 8};
}

void copy_into(Task& task, const Copy& copy, const Location& saved) {
  const StagePlan plan = stage_of(task.point().context(), copy);
  const Loops loops = task.loops_for(plan);
  std::vector<int> axes = axes_of(task, copy);
  Point start = start_of_copy(task, copy);
  if (copy.from != copy.to) {
    std::erase_if(axes, [&](int axis) { return axis == copy.from || axis == copy.to; });
    loops.for_each(start, axes, [&](Point& plane) { copy_squares(plane, copy, loops, saved); });
    return;
  }
  loops.for_each(start, axes, [&](Point& point) {
    for (int vector = 0; vector < point.lanes().copies; ++vector) {
      point.store(saved, vector, point.value(copy.value, vector));
    }
  });
}

void lower_copy(Task& task, const Copy& copy, AxisSet needed_along) {
  Context& context = task.point().context();
  if (context.in_scratch.contains(copy.value) && !context.kernel[copy.value].reduces()) return;
  const Location saved = task.allocate(
      lane_type(context.kernel[copy.value].type), axes_of(task, copy),
      AxisSet::of(copy.from) | AxisSet::of(copy.to), copy.lanes, joins_of(task, copy));
  task.unless_empty(needed_along, [&] { copy_into(task, copy, saved); });
  context.in_scratch.insert_or_assign(copy.value, saved);
}

}  // namespace frit::impl::simd
