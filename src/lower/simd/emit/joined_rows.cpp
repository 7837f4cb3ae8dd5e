// Stores of short rows that end inside cache lines. Only whole lines can pass the cache by, so a
// task's rows are first put side by side in scratch memory.
#include <map>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;

/// Copies `count` elements, and streams those that fill whole cache lines.
void stream_out(const Point& point, Value from, const Location& to, const Expr& count) {
  lane::Builder& builder = point.builder();
  const Target& target = point.context().target;
  const int64_t element_bytes = byte_size(from.element());
  const auto lanes = static_cast<int>(target.vector_bytes / element_bytes);
  const int64_t per_line = target.cache_line_bytes / element_bytes;
  const Value first = point.scalar(to.offset);
  const Value end = point.scalar(count);
  const Value head = min(point.scalar(floor_mod(-to.offset, per_line)), end);
  const auto load = [&](Value position, std::optional<Value> mask) {
    return builder.load({from, position}, lanes, lane::Memory::Changing, mask);
  };
  const auto copy_through_cache = [&](Value begin, Value stop) {
    builder.repeat({begin, stop, lanes}, [&](Value position) {
      const Value mask = builder.lane_ids({DType::I32, lanes}) < cast(stop - position, DType::I32);
      builder.store({to.base, first + position}, load(position, mask), mask);
    });
  };
  // The user's buffer need not start a line.
  const Value is_aligned = builder.is_aligned({to.base, first + head}, target.cache_line_bytes);
  const Value tail = select(is_aligned, end - ((end - head) & (per_line - 1)), head);
  copy_through_cache(builder.index(0), head);
  builder.repeat({head, tail, lanes}, [&](Value position) {
    builder.stream_store({to.base, first + position}, load(position, std::nullopt));
  });
  copy_through_cache(tail, end);
}

}  // namespace

void lower_joined_rows(Task& task, const StagePlan& stage) {
  const Loops loops = task.loops_for(stage);
  const std::vector<int> axes = loops.in_order(task.looped() | stage.stage.inner);
  const tile::Kernel& kernel = task.point().context().kernel;
  std::map<tile::ValueId, Location> joined;
  for (const tile::ValueId id : stage.stage.roots) {
    joined[id] = task.allocate(kernel[id].type, axes);
  }
  Point outside = task.point();
  loops.for_each(outside, axes, [&](Point& point) {
    prefetch(stage, point);
    for (const auto& [id, place] : joined) {
      for (int copy = 0; copy < point.lanes().copies; ++copy) {
        point.store(place, copy, point.value(kernel[id].operands.front(), copy));
      }
    }
  });
  const tile::Range& rows = outside.range(axes.front());
  for (const auto& [id, place] : joined) {
    Location start = outside.location(id);
    start.offset =
        replace_index(replace_index(start.offset, axes.back(), 0), axes.front(), rows.begin);
    stream_out(outside, place.base, start, rows.length() * kernel.axes[axes.back()].extent);
  }
}

}  // namespace frit::impl::simd
