#include "lower/simd/emit/stages.hpp"

#include "kernel/lane_operators.hpp"

namespace frit::impl::simd {

lane::Value add_product(const tile::Instruction& dot, lane::Value sum, lane::Value a,
                        lane::Value b) {
  if (const auto& words = dot.as<inst::Dot>().words)
    return sum.builder->dot_words(*words, sum, a, b);
  return is_float(sum.element()) ? mul_add(a, b, sum) : sum + (a * b);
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
