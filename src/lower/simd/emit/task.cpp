#include "lower/simd/emit/task.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "kernel/lane_operators.hpp"
#include "support/error.hpp"

namespace frit::impl::simd {
namespace {

Expr next_multiple(const Expr& value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace

Expr Task::count(const tile::Kernel& kernel, const Plan& plan) {
  Expr tasks = 1;
  for (const int axis : kernel.parallel_axes().list()) {
    tasks = tasks * plan.tile_count(kernel, axis);
  }
  return tasks;
}

Task::Task(Context& context, const Plan& plan, lane::Value task)
    : plan_(plan), scope_{Point(context), std::vector(plan.tile.size(), kUnboundedAbove)} {
  const tile::Kernel& kernel = context.kernel;
  std::vector<int> axes = kernel.parallel_axes().list();
  lane::Value rest = cast(task, DType::U64);
  for (const int axis : std::views::reverse(axes)) {
    invariant(plan.looped.contains(axis) || plan.tile[axis] == 1, "a tile has no loop");
    const Expr tiles = plan.tile_count(kernel, axis);
    scope_.longest[axis] = plan.tile[axis];
    lane::Value tile = rest;
    if (axis != axes.front()) {
      const lane::Value divisor = cast(max(point().scalar(tiles), 1), DType::U64);
      rest = tile / divisor;
      tile = tile - (rest * divisor);
    }
    if (tiles == 1 && plan.looped.contains(axis)) continue;  // Its range is the whole axis.
    const int slot = plan.looped.contains(axis) ? point().new_slot() : axis;
    point().bind(slot, cast(tile, DType::I64));
    if (slot == axis) continue;
    const Expr begin = Expr::index(slot, tiles) * plan.tile[axis];
    point().set_range(axis, {begin, min(begin + plan.tile[axis], kernel.axes[axis].extent)});
  }
}

bool Task::may_be_empty(tile::AxisSet axes) const {
  return std::ranges::any_of((axes - scope_.filled).list(), [&](int axis) {
    return scope_.point.context().kernel.axes[axis].may_be_empty();
  });
}

Location Task::allocate(DType type, std::span<const int> axes, tile::AxisSet padded,
                        int64_t padding, std::span<const Copy::Join> joins) {
  const tile::Kernel& kernel = point().context().kernel;
  const auto is_bounded = [&](int axis) {
    return longest(axis) != kUnboundedAbove || kernel.axes[axis].visited_length().is_constant();
  };
  // Constant strides need no register.
  const bool is_static = std::ranges::all_of(axes, is_bounded) &&
                         std::ranges::all_of(joins, is_bounded, &Copy::Join::other);
  const auto room_along = [&](int axis) -> Expr {
    const Expr length = kernel.axes[axis].visited_length();
    if (is_static) return std::min(length.bounds().max, longest(axis));
    return longest(axis) != kUnboundedAbove ? min(length, longest(axis)) : length;
  };
  Expr offset = 0;
  Expr elements = 1;
  for (const int axis : std::views::reverse(axes)) {
    Expr position = kernel.index(axis) - point().range(axis).begin;
    Expr length = room_along(axis);
    for (const Copy::Join& join : joins) {
      if (join.unit != axis) continue;
      position = position + (join.step * (kernel.index(join.other) - start_of(join)));
      length = length + (std::abs(join.step) * max(room_along(join.other) - 1, 0));
    }
    offset = offset + (position * elements);
    elements = elements * next_multiple(length, padded.contains(axis) ? padding : 1);
  }
  return {reserve(type, elements), offset};
}

Expr Task::start_of(const Copy::Join& join) const {
  const tile::Range& range = scope_.point.range(join.other);
  return join.step > 0 ? range.begin : range.end - 1;
}

lane::Value Task::reserve(DType type, const Expr& elements) {
  const Context& context = point().context();
  const lane::Value base = context.builder.scratch(point().scalar(scope_.used_bytes), type);
  const Expr bytes = next_multiple(elements * byte_size(type), context.target.cache_line_bytes);
  scope_.used_bytes = scope_.used_bytes + bytes;
  scratch_bytes_ = max(scratch_bytes_, scope_.used_bytes);
  return base;
}

void Task::fill(const Location& location, const Loops& loops, std::span<const int> axes,
                lane::Value value) const {
  Point outside = scope_.point;
  loops.for_each(outside, axes, [&](Point& inside) {
    for (int copy = 0; copy < inside.lanes().copies; ++copy) inside.store(location, copy, value);
  });
}

void Task::run_in(Scope scope, const std::function<void()>& body) {
  auto saved = point().context().in_scratch;
  std::swap(scope_, scope);
  body();
  scope_ = std::move(scope);
  point().context().in_scratch = std::move(saved);
}

void Task::over_blocks(int axis, int64_t length, const std::function<void()>& body) {
  if (longest(axis) <= length) return run_in(scope_, body);
  Scope inside = scope_;
  inside.longest[axis] = length;
  Point outside = point();
  Loops::over_blocks(outside, axis, length, {}, [&](Point& block, const lane::Values& /*carried*/) {
    inside.point = block;
    run_in(inside, body);
    return lane::Values{};
  });
}

void Task::when(lane::Value condition, const std::function<void()>& body) {
  point().builder().only_if(condition, [&] { run_in(scope_, body); });
}

void Task::unless_empty(tile::AxisSet axes, const std::function<void()>& body) {
  lane::Value runs = point().builder().boolean(true);
  for (const int axis : axes.list()) {
    if (!may_be_empty(tile::AxisSet::of(axis))) continue;
    runs = runs & (point().scalar(point().context().kernel.axes[axis].extent) > 0);
  }
  when(runs, [&] {
    scope_.filled |= axes;
    body();
  });
}

Loops Task::loops_for(const StagePlan& stage) const {
  const Context& context = scope_.point.context();
  const auto is_saved = [&](tile::ValueId id) { return context.in_scratch.contains(id); };
  std::vector<tile::ValueId> values = tile::cone(context.kernel, stage.stage.roots, is_saved);
  std::erase_if(values, is_saved);
  return {stage, std::move(values)};
}

}  // namespace frit::impl::simd
