#include "lower/simd/dot/vector_factor.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

constexpr int64_t kLinesAhead = 16;

void append_copies(Point& point, tile::ValueId id, Values& vectors) {
  for (int copy = 0; copy < point.lanes().copies; ++copy) vectors.push_back(point.value(id, copy));
}

/// What `fields.level` is for each value of the load's bits, from lane 0 on.
Value table_of_levels(Point point, const DotPlan::Fields& fields) {
  lane::Builder& builder = point.builder();
  const Value codes = builder.lane_ids({DType::U32, point.lanes().count});
  point.define(fields.load,
               {extract_packed(codes, builder.index(0), point.context().kernel[fields.load].type)});
  return builder.splat(point.value(fields.level.value(), 0), point.lanes().count);
}

}  // namespace

tile::ValueId VectorFactor::unscaled() const {
  return plan_.block_scale ? plan_.block_scale->unscaled : plan_.vector_factor;
}

std::vector<Point> VectorFactor::streams(const Point& point) const {
  if (!has_streams()) return {point};
  const int column = stage_.vector_axis.value();
  const Lanes& all = point.lanes();
  const auto per_stream = static_cast<int>(plan_.packed_width / all.count);
  std::vector<Point> found;
  for (int first = 0; first < all.copies; first += per_stream) {
    const int copies = std::min(per_stream, all.copies - first);
    const Expr begin = point.range(column).begin + (int64_t{first} * all.count);
    Point& stream = found.emplace_back(point);
    stream.set_range(column, {begin, point.range(column).end});
    stream.confine_to_block(column, plan_.packed_width);
    stream.bind(column, point.scalar(begin));
    stream.vectorise({column, all.count, copies, all.mask_of(first + copies - 1)});
  }
  return found;
}

Values VectorFactor::at(Point& step) const {
  Values vectors;
  if (!has_streams()) {
    append_copies(step, unscaled(), vectors);
    return vectors;
  }
  for (Point& stream : streams(step)) {
    append_copies(stream, unscaled(), vectors);
    for (const tile::ValueId id : plan_.packed) {
      if (!step.context().varying[id].includes(stage_.stage.inner)) continue;
      Location ahead = stream.location(id);
      ahead.offset = ahead.offset + (kLinesAhead * 8 * step.context().target.cache_line_bytes /
                                     bit_width(step.context().kernel[id].type));
      if (const auto address = stream.contiguous(ahead, 0)) step.builder().prefetch(*address);
    }
  }
  return vectors;
}

Values VectorFactor::in_fields(const Point& line, Value first, int field) const {
  const DotPlan::Fields& fields = plan_.fields.value();
  const tile::Instruction& load = line.context().kernel[fields.load];
  const int bits = bit_width(load.type);
  lane::Builder& builder = line.builder();
  Values vectors;
  for (Point& stream : streams(line)) {
    stream.bind(stage_.stage.inner.last(), first);
    // Panels are padded to whole vectors, so no load needs a mask. All fields share this one.
    const lane::Address address{
        builder.buffer(load.buffer(), DType::U32),
        stream.scalar(floor_div(stream.location(fields.load).offset, 32 / bits))};
    const Value words = builder.load(address, stage_.lanes, lane::Memory::Stable);
    if (field == 0) builder.prefetch({address.base, address.offset + (kLinesAhead * stage_.lanes)});
    stream.bind(stage_.stage.inner.last(), first + field);
    if (fields.level) {
      stream.define(*fields.level,
                    {builder.lookup(table_of_levels(stream, fields), words >> (field * bits))});
    }
    stream.define(fields.load, {extract_packed(words, builder.index(field), load.type)});
    append_copies(stream, unscaled(), vectors);
  }
  return vectors;
}

Values VectorFactor::scales(const Point& line) const {
  Values vectors;
  for (Point& stream : streams(line))
    append_copies(stream, plan_.block_scale.value().scale, vectors);
  return vectors;
}

}  // namespace frit::impl::simd
