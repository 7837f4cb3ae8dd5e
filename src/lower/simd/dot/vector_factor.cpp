#include "lower/simd/dot/vector_factor.hpp"

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

Values all_copies(Point& point, tile::ValueId id) {
  Values vectors;
  for (int copy = 0; copy < point.lanes().copies; ++copy) vectors.push_back(point.value(id, copy));
  return vectors;
}

/// What `fields.level` is for each value of the load's bits, from lane 0 on.
Value table_of_levels(Point point, const DotPlan::Fields& fields) {
  lane::Builder& builder = point.builder();
  const Value codes = builder.lane_ids({DType::U32, point.lanes().count});
  point.vectorise({point.lanes().axis, point.lanes().count});
  point.define(fields.load,
               {extract_packed(codes, builder.index(0), point.context().kernel[fields.load].type)});
  return builder.splat(point.value(fields.level.value(), 0), point.lanes().count);
}

}  // namespace

tile::ValueId VectorFactor::unscaled() const {
  return plan_.block_scale ? plan_.block_scale->unscaled : plan_.vector_factor;
}

void VectorFactor::prefetch(const Point& point, bool are_scales) const {
  const Context& context = point.context();
  const int64_t line_bits = 8 * context.target.cache_line_bytes;
  for (const auto& [id, distance] : plan_.streamed) {
    const bool is_scale =
        plan_.block_scale && !context.varying[id].contains(stage_.stage.inner.last());
    if (is_scale != are_scales) continue;
    const DType type = context.kernel[id].type;
    const int bits = bit_width(type);
    const int per_word = plan_.fields && plan_.fields->load == id ? 32 / bits : 1;
    const int64_t elements = int64_t{per_word} * point.lanes().copies * stage_.lanes;
    const Location here = point.location(id);
    const Value first = point.scalar(here.offset + distance);
    const Value unit = here.packed ? unit_offset(first, type, DType::U8) : first;
    for (int64_t bit = 0; bit < elements * bits; bit += line_bits) {
      point.builder().prefetch({here.base, unit + (bit / bit_width(here.base.element()))});
    }
  }
}

Values VectorFactor::at(Point& step) const {
  prefetch(step, /*are_scales=*/false);
  return all_copies(step, unscaled());
}

Values VectorFactor::in_fields(const Point& line, Value first, int field) const {
  const DotPlan::Fields& fields = plan_.fields.value();
  const tile::Instruction& load = line.context().kernel[fields.load];
  const int bits = bit_width(load.type);
  lane::Builder& builder = line.builder();
  Point step = line;
  step.bind(stage_.stage.inner.last(), first);
  if (field == 0) prefetch(step, /*are_scales=*/false);
  const Value start = step.scalar(floor_div(step.location(fields.load).offset, 32 / bits));
  step.bind(stage_.stage.inner.last(), first + field);
  Values codes;
  Values levels;
  for (int copy = 0; copy < line.lanes().copies; ++copy) {
    // Panels are padded to whole vectors, so no load needs a mask. All fields share this one.
    const Value words =
        builder.load({builder.buffer(load.buffer(), DType::U32), start + (copy * stage_.lanes)},
                     stage_.lanes, lane::Memory::Stable);
    codes.push_back(extract_packed(words, builder.index(field), load.type));
    if (fields.level) {
      levels.push_back(builder.lookup(table_of_levels(step, fields), words >> (field * bits)));
    }
  }
  step.define(fields.load, codes);
  if (fields.level) step.define(*fields.level, levels);
  return all_copies(step, unscaled());
}

Values VectorFactor::scales(Point& line) const {
  prefetch(line, /*are_scales=*/true);
  return all_copies(line, plan_.block_scale.value().scale);
}

}  // namespace frit::impl::simd
