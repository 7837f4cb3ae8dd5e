#include "schedule/pair_products.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "kernel/tile_builder.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

constexpr int kHalfBits = 16;

/// Which dots may run in pairs.
struct Pairing {
  bool int16 = false;  ///< Those of i32 whose factors fit 16 bits.
  bool bf16 = false;   ///< Those of f32, whose factors are then rounded.
};

/// By value: how many bits of two's complement hold it, if it is an integer.
std::vector<int> find_signed_bits(const Kernel& kernel) {
  constexpr int kAll = 65;
  std::vector<int> bits;
  for (const Instruction& value : kernel.values) {
    const auto widest_from = [&](size_t first) {
      return std::max(bits[value.operands[first]], bits[value.operands.back()]);
    };
    int needed = kAll;
    if (value.is<inst::Constant>() && is_signed_integer(value.type)) {
      const int64_t number = value.as<inst::Constant>().value.to_int();
      needed = std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number)) + 1;
    } else if (value.op() == Op::Cast && is_signed_integer(value.type)) {
      needed = widest_from(0);
    } else if ((value.op() == Op::Add || value.op() == Op::Sub) && is_signed_integer(value.type)) {
      needed = widest_from(0) + 1;
    } else if (value.op() == Op::Select) {
      needed = widest_from(1);
    }
    const int of_type = bit_width(value.type) + (is_signed_integer(value.type) ? 0 : 1);
    bits.push_back(is_integer(value.type) ? std::min(needed, of_type) : kAll);
  }
  return bits;
}

bool can_pair(const Kernel& kernel, const Instruction& dot, Pairing pairing) {
  if (!dot.is<inst::Dot>()) return false;
  const tile::Axis& depth = kernel.axes[dot.inner.last()];
  const Expr begin = depth.window.value_or(tile::Range()).begin;
  if (known_divisor(depth.extent) % 2 != 0 || known_divisor(begin) % 2 != 0) return false;
  const auto is_plain = [&](ValueId id) {
    return !kernel[id].reduces() && !kernel[id].is<inst::Check>();
  };
  if (!std::ranges::all_of(tile::cone(kernel, dot.operands), is_plain)) return false;
  if (dot.type != DType::I32) return dot.type == DType::F32 && pairing.bf16;
  const std::vector<int> signed_bits = find_signed_bits(kernel);
  const auto is_short = [&](ValueId id) { return signed_bits[id] <= kHalfBits; };
  return pairing.int16 && std::ranges::all_of(dot.operands, is_short);
}

/// The 16 bits of a factor, in the low half of a u32.
ValueId half_word(tile::Builder& ir, ValueId factor) {
  if (!is_float(ir.type_of(factor))) {
    return ir.map(Op::And, {ir.cast(factor, DType::U32), ir.number(DType::U32, 0xffff)});
  }
  const Instruction& value = ir.kernel()[factor];
  const bool was_narrow = value.op() == Op::Cast && ir.type_of(value.operands[0]) == DType::BF16;
  const ValueId narrow = was_narrow ? value.operands[0] : ir.cast(factor, DType::BF16);
  return ir.cast(ir.map(Op::Bitcast, {narrow}, DType::U16), DType::U32);
}

tile::Axis axis_of_pairs(tile::Axis depth) {
  depth.extent = floor_div(depth.extent, 2);
  if (depth.window) {
    const Expr begin = floor_div(depth.window->begin, 2);
    depth.window = {begin, begin + floor_div(depth.window->length(), 2)};
  }
  return depth;
}

/// The `dot` of `source`, over the axis `pairs` in place of the last of its depth.
ValueId paired(tile::Builder& ir, const Kernel& source, Instruction dot, int pairs) {
  const int depth = dot.inner.last();
  const auto half_at = [&](ValueId factor, int place) {
    const Expr coordinate = (2 * ir.kernel().index(pairs)) + place;
    const auto index_of = [&](int axis, const Expr& /*extent*/) {
      return axis == depth ? std::optional(coordinate) : std::nullopt;
    };
    return half_word(ir, ir.copy(source, factor, index_of));
  };
  dot.as<inst::Dot>().in_pairs = true;
  dot.inner = (dot.inner - AxisSet::of(depth)) | AxisSet::of(pairs);
  for (ValueId& factor : dot.operands) {
    const ValueId low = half_at(factor, 0);
    const ValueId high = ir.map(Op::Shl, {half_at(factor, 1), ir.number(DType::U32, kHalfBits)});
    factor = ir.map(Op::Bitcast, {ir.map(Op::Or, {low, high})}, dot.type);
  }
  return ir.add(std::move(dot));
}

}  // namespace

void pair_products(Kernel& kernel, const Target& target, FpmathMode fpmath) {
  const Pairing pairing{
      .int16 = target.has_int16_dot,
      .bf16 = target.has_bf16_dot && permits_narrowing(fpmath, NarrowFormat::BF16)};
  if (!kernel.has<inst::Dot>() || tile::has_chain(kernel)) return;
  std::map<int, int> halved;  // From an axis of the depth to that of its pairs.
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> /*new_ids*/) -> std::optional<ValueId> {
    std::vector<tile::Axis>& axes = ir.kernel().axes;
    if (std::ssize(axes) >= AxisSet::kCapacity || !can_pair(kernel, kernel[id], pairing)) {
      return std::nullopt;
    }
    const int depth = kernel[id].inner.last();
    const auto [entry, is_new] = halved.try_emplace(depth, std::ssize(axes));
    if (is_new) axes.push_back(axis_of_pairs(axes[depth]));
    return paired(ir, kernel, kernel[id], entry->second);
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
