#include "lower/simd/stages.hpp"

#include <map>

namespace frit::impl::simd {

void lower_stage(Task& task, const StagePlan& stage) {
  std::map<tile::ValueId, Location>& saved = task.point().context().in_scratch;
  const std::map<tile::ValueId, Location> before = saved;
  for (const Copy& copy : stage.staged) lower_copy(task, copy, stage.stage.axes());
  if (stage.dot) {
    lower_dot(task, stage);
  } else if (stage.joins_rows) {
    lower_joined_rows(task, stage);
  } else {
    (stage.reduces ? lower_reductions : lower_stores)(task, stage);
  }
  if (!task.may_be_empty(stage.stage.axes())) return;
  // The copies are not made if the stage has no points, so no later one may read them.
  for (const Copy& copy : stage.staged) {
    saved.erase(copy.value);
    if (const auto earlier = before.find(copy.value); earlier != before.end()) {
      saved.insert(*earlier);
    }
  }
}

void prefetch(const StagePlan& stage, const Point& point) {
  if (point.lanes().mask) return;
  const int64_t line_bytes = point.context().target.cache_line_bytes;
  for (const auto& [load, distance] : stage.prefetches) {
    Location ahead = point.location(load);
    ahead.offset = ahead.offset + distance;
    const int bits = bit_width(point.context().kernel[load].type);
    const std::optional<Record> record = point.record(load);
    const int64_t elements =
        int64_t{point.lanes().count} * point.lanes().copies * (record ? record->size() : 1);
    for (int64_t element = 0; element < elements; element += 8 * line_bytes / bits) {
      Location line = ahead;
      line.offset = ahead.offset + element;
      if (record) {
        point.builder().prefetch({line.base, point.scalar(line.offset)});
      } else if (const auto address = point.contiguous(line, 0)) {
        point.builder().prefetch(*address);
      }
    }
  }
}

}  // namespace frit::impl::simd
