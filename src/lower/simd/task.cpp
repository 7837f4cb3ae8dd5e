#include "lower/simd/task.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simd {
namespace {

Expr tile_count(const tile::Kernel& kernel, const Plan& plan, int axis) {
  return ceil_div(kernel.axes[axis].extent, plan.tile[axis]);
}

Expr round_up(const Expr& value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace

Expr Task::count(const tile::Kernel& kernel, const Plan& plan) {
  Expr tasks = 1;
  for (const int axis : kernel.parallel_axes().list()) {
    tasks = tasks * tile_count(kernel, plan, axis);
  }
  return tasks;
}

Task::Task(Context& context, const Plan& plan, lane::Value task) : plan_(plan), point_(context) {
  const tile::Kernel& kernel = context.kernel;
  std::vector<int> axes = kernel.parallel_axes().list();
  lane::Value rest = cast(task, DType::U64);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Expr tiles = tile_count(kernel, plan, *axis);
    lane::Value tile = rest;
    if (*axis != axes.front()) {
      const lane::Value divisor = cast(max(point_.scalar(tiles), 1), DType::U64);
      rest = tile / divisor;
      tile = tile - (rest * divisor);
    }
    if (!plan.looped.contains(*axis)) {
      point_.bind(*axis, cast(tile, DType::I64));
      continue;
    }
    point_.bind(tile_slot(*axis), cast(tile, DType::I64));
    const Expr begin = Expr::index(tile_slot(*axis), tiles) * plan.tile[*axis];
    point_.set_range(*axis, {begin, min(begin + plan.tile[*axis], kernel.axes[*axis].extent)});
  }
}

Location Task::allocate(DType type, std::span<const int> axes, int64_t padding) {
  const tile::Kernel& kernel = point_.context().kernel;
  Expr offset = 0;
  Expr elements = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    offset = offset + (kernel.index(*axis) - point_.range(*axis).begin) * elements;
    const Expr extent = kernel.axes[*axis].visited_length();
    const Expr length = kernel.axes[*axis].parallel ? min(extent, plan_.tile[*axis]) : extent;
    elements = elements * round_up(length, axis - axes.rbegin() < 2 ? padding : 1);
  }
  const lane::Value base = point_.builder().scratch(point_.scalar(scratch_bytes_), type);
  const int64_t line_bytes = point_.context().target.cache_line_bytes;
  scratch_bytes_ = scratch_bytes_ + round_up(elements * byte_size(type), line_bytes);
  return {base, offset};
}

Loops Task::loops_for(const StagePlan& stage) const {
  const Context& context = point_.context();
  const auto is_saved = [&](tile::ValueId id) { return context.in_scratch.contains(id); };
  std::vector<tile::ValueId> values = tile::cone(context.kernel, stage.stage.roots, is_saved);
  std::erase_if(values, is_saved);
  return {stage, std::move(values)};
}

void prefetch(const StagePlan& stage, const Point& point) {
  if (point.lanes().mask) return;
  const int64_t line_bytes = point.context().target.cache_line_bytes;
  for (const auto& [load, distance] : stage.prefetches) {
    Location ahead = point.location(load);
    ahead.offset = ahead.offset + distance;
    const int bits = bit_width(point.context().kernel[load].type);
    const int64_t elements = int64_t{point.lanes().count} * point.lanes().copies;
    for (int64_t element = 0; element < elements; element += 8 * line_bytes / bits) {
      Location line = ahead;
      line.offset = ahead.offset + element;
      if (const auto address = point.contiguous(line, 0)) point.builder().prefetch(*address);
    }
  }
}

}  // namespace frit::impl::simd
