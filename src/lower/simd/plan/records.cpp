#include "lower/simd/plan/records.hpp"

#include <map>

#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

bool is_plain_access(const tile::Instruction& access) {
  const bool is_plain = access.is<inst::Store>() ? access.operands.size() == 1 && !access.combine()
                                                 : access.is_direct_load();
  return is_plain && access.conditions.empty() && !is_packed(access.type);
}

}  // namespace

std::optional<Record> record_of(const tile::Kernel& kernel, tile::ValueId access, int axis) {
  const tile::Instruction& own = kernel[access];
  if (!is_plain_access(own)) return std::nullopt;
  const int64_t size = tile::constant_step(own.expr, axis);
  if (size < 2 || size > tile::kMostFields) return std::nullopt;

  std::map<int64_t, tile::ValueId> by_distance;
  for (tile::ValueId id = 0; const tile::Instruction& other : kernel.values) {
    if (other.kind == own.kind && is_plain_access(other)) {
      if (const auto distance = (other.expr - own.expr).as_constant()) by_distance[*distance] = id;
    }
    ++id;
  }
  int64_t lowest = 0;
  while (by_distance.contains(lowest - 1)) --lowest;
  Record record{.field = static_cast<int>(-lowest % size)};
  for (int64_t distance = -record.field; record.size() < size; ++distance) {
    if (!by_distance.contains(distance)) return std::nullopt;
    record.fields.push_back(by_distance[distance]);
  }
  return record;
}

std::optional<Spread> spread_of(const tile::Kernel& kernel, tile::ValueId load, int axis,
                                const Target& target, int lanes) {
  const tile::Instruction& own = kernel[load];
  if (!target.has_lookup || lanes != target.float_lanes() || !own.is_direct_load() ||
      own.type != DType::F32 || kernel.axes[axis].window || coefficient_of(own.expr, axis)) {
    return std::nullopt;
  }
  tile::AxisSet tested;
  for (const Expr& condition : own.conditions) tested |= tile::axes_in(condition);
  for (const int field : (tile::axes_in(own.expr) - kernel.parallel_axes()).list()) {
    const int64_t size = kernel.axes[field].fixed_length().value_or(0);
    if (size < 2 || lanes % size != 0 || known_divisor(kernel.axes[axis].extent) % size != 0 ||
        kernel.axes[field].window || tested.contains(field) || tested.contains(axis)) {
      continue;
    }
    const Expr rest = own.expr - kernel.index(field) - (size * floor_div(kernel.index(axis), size));
    if (!tile::axes_in(rest).intersects(tile::AxisSet::of(field) | tile::AxisSet::of(axis))) {
      return Spread{size, field, rest + kernel.index(axis)};
    }
  }
  return std::nullopt;
}

int least_factor(int number) {
  int factor = 2;
  while (number % factor != 0) ++factor;
  return factor;
}

int shuffles_per_field(int fields) {
  if (fields == 1) return 0;
  const int radix = least_factor(fields);
  return radix - 1 + shuffles_per_field(fields / radix);
}

}  // namespace frit::impl::simd
