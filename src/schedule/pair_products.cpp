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
using tile::Opcode;
using tile::ValueId;

constexpr int kHalfBits = 16;

/// By value: how many bits of two's complement hold it, if it is an integer.
std::vector<int> find_signed_bits(const Kernel& kernel) {
  constexpr int kAll = 65;
  std::vector<int> bits;
  for (const Instruction& value : kernel.values) {
    const auto widest_from = [&](size_t first) {
      return std::max(bits[value.operands[first]], bits[value.operands.back()]);
    };
    int needed = kAll;
    if (value.opcode == Opcode::Constant && is_signed_integer(value.type)) {
      const int64_t number = value.constant.to_int();
      needed = std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number)) + 1;
    } else if (value.op == Op::Cast && is_signed_integer(value.type)) {
      needed = widest_from(0);
    } else if ((value.op == Op::Add || value.op == Op::Sub) && is_signed_integer(value.type)) {
      needed = widest_from(0) + 1;
    } else if (value.op == Op::Select) {
      needed = widest_from(1);
    }
    const int of_type = bit_width(value.type) + (is_signed_integer(value.type) ? 0 : 1);
    bits.push_back(is_integer(value.type) ? std::min(needed, of_type) : kAll);
  }
  return bits;
}

class Pairer {
 public:
  Pairer(const Kernel& source, Pairing pairing)
      : source_(source),
        pairing_(pairing),
        signed_bits_(find_signed_bits(source)),
        result_{source.axes},
        ir_(result_) {}

  Kernel run() && {
    for (const Instruction& value : source_.values) {
      ids_.push_back(can_pair(value) ? pair(value) : ir_.add(tile::renumbered(value, ids_)));
    }
    tile::remove_dead_code(result_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool can_pair(const Instruction& dot) const {
    if (dot.opcode != Opcode::Dot || std::ssize(result_.axes) >= AxisSet::kCapacity) return false;
    if (known_divisor(source_.axes[dot.inner.list().back()].extent) % 2 != 0) return false;
    const auto is_plain = [&](ValueId id) {
      return !source_[id].reduces() && source_[id].opcode != Opcode::Check;
    };
    if (!std::ranges::all_of(tile::cone(source_, dot.operands), is_plain)) return false;
    const auto is_short = [&](ValueId id) { return signed_bits_[id] <= kHalfBits; };
    if (dot.type == DType::I32) {
      return pairing_.int16 && std::ranges::all_of(dot.operands, is_short);
    }
    return dot.type == DType::F32 && pairing_.bf16;
  }

  ValueId pair(const Instruction& dot) {
    const int depth = dot.inner.list().back();
    const Expr half = floor_div(source_.axes[depth].extent, 2);
    const auto [entry, is_new] = halved_.try_emplace(depth, std::ssize(result_.axes));
    if (is_new) result_.axes.push_back({half, /*parallel=*/false});
    const Expr first = 2 * result_.index(entry->second);

    Instruction paired = dot;
    paired.in_pairs = true;
    paired.inner = (dot.inner - AxisSet::of(depth)) | AxisSet::of(entry->second);
    for (ValueId& factor : paired.operands) {
      const ValueId low = half_word(copy_at(factor, depth, first));
      const ValueId high = half_word(copy_at(factor, depth, first + 1));
      const ValueId shift = ir_.constant(Scalar::from_int(DType::U32, kHalfBits));
      factor =
          ir_.map(Op::Bitcast, {ir_.map(Op::Or, {low, ir_.map(Op::Shl, {high, shift})})}, dot.type);
    }
    return ir_.add(std::move(paired));
  }

  /// The value `root` with `coordinate` for the index of `axis`.
  ValueId copy_at(ValueId root, int axis, const Expr& coordinate) {
    return ir_.copy(source_, root, [&](int slot, const Expr& /*extent*/) {
      return slot == axis ? std::optional(coordinate) : std::nullopt;
    });
  }

  /// The 16 bits of a factor, in the low half of a u32.
  ValueId half_word(ValueId factor) {
    if (!is_float(ir_.type_of(factor))) {
      return ir_.map(Op::And, {ir_.cast(factor, DType::U32),
                               ir_.constant(Scalar::from_int(DType::U32, 0xffff))});
    }
    const Instruction& value = result_[factor];
    const bool was_narrow = value.op == Op::Cast && ir_.type_of(value.operands[0]) == DType::BF16;
    const ValueId narrow = was_narrow ? value.operands[0] : ir_.cast(factor, DType::BF16);
    return ir_.cast(ir_.map(Op::Bitcast, {narrow}, DType::U16), DType::U32);
  }

  const Kernel& source_;
  Pairing pairing_;
  std::vector<int> signed_bits_;
  Kernel result_;
  tile::Builder ir_;
  std::vector<ValueId> ids_;   ///< By value of the source.
  std::map<int, int> halved_;  ///< From an axis of the depth to that of its pairs.
};

}  // namespace

void pair_products(Kernel& kernel, Pairing pairing) {
  kernel = Pairer(kernel, pairing).run();
}

}  // namespace frit::impl::schedule
