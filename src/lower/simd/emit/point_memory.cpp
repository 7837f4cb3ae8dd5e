// Loads and stores at a point: each takes the cheapest form that its address allows.
#include <climits>
#include <numeric>

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"
#include "lower/simd/emit/point.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/cuts.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {

using lane::Value;

namespace {

/// Loads one element for all lanes by `load(condition)`. Lanes that fail `condition` get zero.
template <typename Load>
Value load_for_all_lanes(std::optional<Value> condition, std::optional<Value> mask, Load load) {
  if (!condition || condition->lanes() == 1 || !mask) return load(condition);
  return select(*condition, load(mask->builder->any(*mask)), 0);
}

}  // namespace

Location Point::location(tile::ValueId access) const {
  const tile::Instruction& instruction = context_->kernel[access];
  Expr offset = instruction.expr;
  for (const auto& [axis, piece] : pieces_) {
    offset = simplified_in(context_->kernel, offset, axis, piece);
  }
  if (is_packed(instruction.type)) {
    return {builder().buffer(instruction.buffer(), DType::U8), offset, instruction.type};
  }
  return {builder().buffer(instruction.buffer(), instruction.type), offset};
}

std::optional<int64_t> Point::lane_stride(const Expr& offset) const {
  if (!lanes_.axis || !varies_by_lane(offset)) return 0;
  const std::optional<Expr> stride = coefficient_of(offset, *lanes_.axis);
  if (!stride || varies_by_lane(offset - *stride * context_->kernel.index(*lanes_.axis))) {
    return std::nullopt;
  }
  return stride->as_constant();
}

Value Point::first_offset(const Expr& offset, int64_t stride, int copy) const {
  return scalar(offset + (stride * copy * lanes_.count));
}

Value Point::lane_offsets(const Expr& offset, int copy) const {
  return builder().splat(evaluate(offset, copy), lanes_.count);
}

std::optional<Value> Point::enabled(int copy, std::optional<Value> condition) const {
  const std::optional<Value> mask = lanes_.mask_of(copy);
  if (!condition || condition->as_constant() == Scalar::highest(DType::Bool)) return mask;
  return mask ? *condition & *mask : *condition;
}

std::optional<lane::Address> Point::contiguous(const Location& location, int copy) const {
  if (lane_stride(location.offset) != 1) return std::nullopt;
  const Value first = first_offset(location.offset, 1, copy);
  if (!location.packed) return lane::Address{location.base, first};
  return lane::Address{location.base, unit_offset(first, *location.packed, DType::U8)};
}

std::optional<Record> Point::record(tile::ValueId access) const {
  return lanes_.axis ? record_of(context_->kernel, access, *lanes_.axis) : std::nullopt;
}

std::vector<Point::Part> Point::parts(const Record& record, int copy) const {
  const Location first = location(record.fields.front());
  std::vector<Part> found;
  for (int part = 0; part < record.size(); ++part) {
    const Expr offset = first.offset + (int64_t{part} * lanes_.count);
    found.push_back({{first.base, first_offset(offset, record.size(), copy)}});
    if (const std::optional<Value> mask = lanes_.mask_of(copy)) {
      found.back().mask = mask_of_part(builder().splat(*mask, lanes_.count), record.size(), part);
    }
  }
  return found;
}

Value Point::load_field(const Record& record, int copy) const {
  lane::Values vectors;
  for (const auto& [address, mask] : parts(record, copy)) {
    vectors.push_back(builder().load(address, lanes_.count, lane::Memory::Stable, mask));
  }
  return field_of(vectors, record.field);
}

std::optional<Spread> Point::spread(tile::ValueId load) const {
  if (!lanes_.axis) return std::nullopt;
  std::optional<Spread> found =
      spread_of(context_->kernel, load, *lanes_.axis, context_->target, lanes_.count);
  const auto is_whole = [&](const Expr& bound) { return known_divisor(bound) % found->size == 0; };
  const tile::Range& range = ranges_[*lanes_.axis];
  return found && is_whole(range.begin) && is_whole(range.end) ? found : std::nullopt;
}

Value Point::load_spread(tile::ValueId id, const Spread& spread, int copy) const {
  const tile::Kernel& kernel = context_->kernel;
  const Value records = load({location(id).base, spread.offset}, copy, lane::Memory::Stable,
                             holds(kernel[id].conditions, copy));
  const Value first_fields = builder().lane_ids({DType::I32, lanes_.count}) & -spread.size;
  return builder().lookup(records,
                          first_fields + cast(scalar(kernel.index(spread.field_axis)), DType::I32));
}

Value Point::load_packed(const Location& from, DType type, int copy, lane::Memory memory,
                         std::optional<Value> condition) const {
  const std::optional<Value> mask = enabled(copy, condition);
  const std::optional<int64_t> stride = lane_stride(from.offset);
  const bool is_ragged = condition && condition->lanes() > 1;
  if (stride == 0) {
    return load_for_all_lanes(condition, mask, [&](std::optional<Value> is_needed) {
      return gather_packed({from.base, scalar(from.offset)}, type, memory, is_needed);
    });
  }
  if (const std::optional<int> axis = lanes_.axis; axis && stride == 1 && !is_ragged) {
    const Expr steps = context_->kernel.index(*axis) - ranges_[*axis].begin;
    const Expr start = from.offset - steps;
    const int64_t aligned_bits = std::gcd(known_divisor(start), lanes_.count) * bit_width(type);
    // Words take fewer shuffles than bytes, but a tail may end inside one. CPUs load them from any
    // address.
    const DType unit = aligned_bits % 32 == 0 && !lanes_.mask_of(copy) ? DType::U32 : DType::U8;
    if (aligned_bits % 8 == 0) {
      const Value base = builder().buffer(static_cast<int>(builder()[from.base].immediate), unit);
      const int per_unit = bit_width(unit) / bit_width(type);
      const Value first = scalar(floor_div(start, per_unit)) +
                          unit_offset(scalar(steps), type, unit) + (copy * lanes_.count / per_unit);
      return load_packed_run({base, first}, type, lanes_.count, memory, mask);
    }
  }
  return gather_packed({from.base, lane_offsets(from.offset, copy)}, type, memory, mask);
}

Value Point::load(const Location& from, int copy, lane::Memory memory,
                  std::optional<Value> condition) const {
  if (from.packed) return load_packed(from, *from.packed, copy, memory, condition);
  const int count = lanes_.count;
  std::optional<Value> mask = enabled(copy, condition);
  const std::optional<int64_t> stride = lane_stride(from.offset);
  if (stride == 0) {
    return load_for_all_lanes(condition, mask, [&](std::optional<Value> is_needed) {
      return builder().load({from.base, scalar(from.offset)}, 1, memory, is_needed);
    });
  }
  const bool can_mask = stride == 2 && context_->target.masked_access_bits.value_or(INT_MAX) <=
                                           bit_width(from.base.element());
  if (stride == 1 || stride == -1 ||
      (stride > 0 && stride <= kMaxShuffledStride && (!mask || can_mask))) {
    const Value first = first_offset(from.offset, *stride, copy);
    if (*stride == 1) return builder().load({from.base, first}, count, memory, mask);
    if (*stride > 1) return load_strided({from.base, first}, count, *stride, memory, mask);
    if (mask) mask = reversed(*mask);
    return reversed(builder().load({from.base, first - (count - 1)}, count, memory, mask));
  }
  return builder().load({from.base, lane_offsets(from.offset, copy)}, count, memory, mask);
}

void Point::store(const Location& to, int copy, Value value, std::optional<Value> condition) const {
  std::optional<lane::Address> address = contiguous(to, copy);
  if (!address) address = {to.base, lane_offsets(to.offset, copy)};
  builder().store(*address, builder().splat(value, lanes_.count), enabled(copy, condition));
}

}  // namespace frit::impl::simd
