#include "lower/common/packed.hpp"

#include <bit>
#include <cstdint>
#include <vector>

#include "kernel/lane_operators.hpp"
#include "math/conversions.hpp"

namespace frit::impl {
namespace {

using lane::Value;

int elements_per(DType unit, DType type) {
  return bit_width(unit) / bit_width(type);
}

/// `count` lanes, of which lane k is lane `k * multiplier / divisor` of `vector`.
Value resampled(Value vector, int count, int multiplier, int divisor) {
  if (vector.lanes() == 1) return vector;
  std::vector<int64_t> lanes;
  for (int lane = 0; lane < count; ++lane) lanes.push_back(lane * multiplier / divisor);
  return vector.builder->shuffle(vector, vector, std::move(lanes));
}

}  // namespace

DType lane_type(DType type) {
  return is_packed(type) ? compute_type(type) : type;
}

Value extract_packed(Value units, Value position, DType type) {
  const int bits = bit_width(type);
  const Value place = cast(position, DType::U32) & (elements_per(units.element(), type) - 1);
  return math::widen_top_bits(cast(units, DType::U32) << (32 - bits - (place * bits)), type);
}

Value load_packed_run(lane::Address first, DType type, int lanes, lane::Memory memory,
                      std::optional<Value> mask) {
  lane::Builder& builder = *first.base.builder;
  const int per_unit = elements_per(first.base.element(), type);
  const int count = lanes / per_unit;
  std::optional<Value> wanted;
  if (mask) wanted = resampled(*mask, count, per_unit, 1);
  const Value units = resampled(builder.load(first, count, memory, wanted), lanes, 1, per_unit);
  const Value values = extract_packed(units, builder.lane_ids({DType::U32, lanes}), type);
  return mask && mask->lanes() > 1 ? select(*mask, values, 0) : values;
}

Value gather_packed(lane::Address elements, DType type, lane::Memory memory,
                    std::optional<Value> mask) {
  const auto& [base, offsets] = elements;
  const lane::Address bytes{base, unit_offset(offsets, type, base.element())};
  return extract_packed(base.builder->load(bytes, offsets.lanes(), memory, mask), offsets, type);
}

Value unit_offset(Value offset, DType type, DType unit) {
  return offset >> std::countr_zero(static_cast<unsigned>(elements_per(unit, type)));
}

}  // namespace frit::impl
