#include "schedule/words/integer_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/tile_builder.hpp"
#include "schedule/words/factors.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// (code - zero_point) * scale, as values of the source kernel. The first two are f32 too.
struct ScaledCodes {
  ValueId code = 0;
  Interval codes;
  std::optional<ValueId> zero_point;
  Interval zero_points;
  ValueId scale = 0;

  [[nodiscard]] Interval differences() const { return codes + (zero_points * Interval{-1, -1}); }
  [[nodiscard]] int64_t greatest() const { return std::max(-differences().min, differences().max); }
};

class BlockMatcher {
 public:
  BlockMatcher(const Kernel& kernel, const Instruction& dot)
      : kernel_(kernel),
        last_(dot.inner.last()),
        varying_(tile::varying_axes(kernel)),
        ranges_(find_ranges(kernel)) {}

  [[nodiscard]] std::optional<ScaledCodes> match(ValueId factor) const {
    if (kernel_[factor].op() != Op::Mul) return std::nullopt;
    for (const size_t side : {0, 1}) {
      ScaledCodes found{.code = kernel_[factor].operands[side],
                        .scale = kernel_[factor].operands[1 - side]};
      if (const Instruction& difference = kernel_[found.code]; difference.op() == Op::Sub) {
        found.code = difference.operands[0];
        found.zero_point = difference.operands[1];
      }
      const std::optional<Interval> codes = integers_in(found.code);
      const std::optional<Interval> zero_points =
          found.zero_point ? integers_in(*found.zero_point) : Interval{0, 0};
      const AxisSet of_parameters =
          varying_[found.scale] | varying_[found.zero_point.value_or(found.scale)];
      if (!codes || !zero_points || !varying_[found.code].contains(last_) ||
          !(varying_[found.code] - AxisSet::of(last_)).includes(of_parameters)) {
        continue;
      }
      found.codes = *codes;
      found.zero_points = *zero_points;
      return found;
    }
    return std::nullopt;
  }

 private:
  /// What the f32 `id` lies within, if it is a small integer.
  [[nodiscard]] std::optional<Interval> integers_in(ValueId id) const {
    const Instruction& value = kernel_[id];
    const Interval small = range_of(DType::I16);
    if (value.is<inst::Constant>()) {
      const double number = value.as<inst::Constant>().value.to_double();
      if (!(std::abs(number) <= static_cast<double>(small.max)) || number != std::floor(number))
        return std::nullopt;
      return Interval{static_cast<int64_t>(number), static_cast<int64_t>(number)};
    }
    if (value.op() != Op::Cast || !is_within(ranges_[value.operands.front()], small))
      return std::nullopt;
    return ranges_[value.operands.front()];
  }

  const Kernel& kernel_;
  int last_;
  std::vector<AxisSet> varying_;
  std::vector<Interval> ranges_;
};

/// The type in which the target multiplies the bytes `codes` by `weights` faster than floats. It
/// holds the codes, or holds them once their top bit is flipped.
std::optional<DType> choose_code_type(const Target& target, Interval codes, Interval weights) {
  const auto fits = [&](DType type) { return is_within(codes, range_of(type)); };
  if (!fits(DType::U8) && !fits(DType::I8)) return std::nullopt;
  const DType own = fits(DType::U8) ? DType::U8 : DType::I8;
  const DType flipped = own == DType::U8 ? DType::I8 : DType::U8;
  for (const WordFactors factors :
       {WordFactors{own, DType::I8}, {flipped, DType::I8}, {DType::I16, DType::I16}}) {
    const DotInstruction* instruction = target.find_vector_dot(factors);
    if (instruction != nullptr && is_within(weights, range_of(factors.b)) &&
        instruction->cost < factors.per_word() * target.multiply_add_cost(DType::F32)) {
      return factors.a;
    }
  }
  return std::nullopt;
}

ValueId integer_dot(tile::Builder& ir, const Instruction& dot, const ScaledCodes& activations,
                    const ScaledCodes& weights, DType code_type, std::span<const ValueId> new_ids) {
  constexpr int kTopBit = 0x80;
  const auto integer = [&](std::optional<ValueId> real) {
    if (!real) return ir.number(DType::I32, 0);
    const Instruction value = ir.kernel()[new_ids[*real]];
    if (value.is<inst::Constant>()) {
      return ir.number(DType::I32, value.as<inst::Constant>().value.to_double());
    }
    return ir.cast(value.op() == Op::Cast ? value.operands.front() : new_ids[*real], DType::I32);
  };
  ValueId a = integer(activations.code);
  ValueId zero_point = integer(activations.zero_point);
  if (!is_within(activations.codes, range_of(code_type))) {
    const ValueId flipped = ir.map(Op::Xor, {ir.cast(a, DType::U8), ir.number(DType::U8, kTopBit)});
    a = ir.cast(ir.cast(flipped, code_type), DType::I32);
    zero_point = ir.map(
        Op::Add, {zero_point, ir.number(DType::I32, code_type == DType::U8 ? kTopBit : -kTopBit)});
  }
  ValueId b = integer(weights.code);
  if (weights.zero_point) b = ir.map(Op::Sub, {b, integer(weights.zero_point)});
  return ir.add({.kind = inst::Dot{.scales_blocks = true},
                 .type = dot.type,
                 .operands = {a, b, zero_point, new_ids[activations.scale], new_ids[weights.scale]},
                 .inner = dot.inner});
}

bool suits_integer_blocks(const Kernel& kernel, const Instruction& dot) {
  constexpr int64_t kShortestBlock = 16;
  const tile::Axis& last = kernel.axes[dot.inner.last()];
  const int64_t length = last.extent.as_constant().value_or(0);
  return dot.type == DType::F32 && !last.window && length >= kShortestBlock && length % 4 == 0 &&
         has_plain_factors(kernel, dot) && reuse_of(kernel, dot) >= kLeastRowsForIntegerBlocks;
}

}  // namespace

void sum_blocks_in_integers(Kernel& kernel, const Target& target, AccumulationMode mode) {
  if (target.dot_instructions.empty() || mode == AccumulationMode::F32 ||
      !kernel.has<inst::Dot>() || tile::has_chain(kernel)) {
    return;
  }
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    const Instruction& dot = kernel[id];
    if (!dot.is<inst::Dot>() || !suits_integer_blocks(kernel, dot)) return std::nullopt;
    const BlockMatcher matcher(kernel, dot);
    std::optional<ScaledCodes> activations = matcher.match(dot.operands[0]);
    std::optional<ScaledCodes> weights = matcher.match(dot.operands[1]);
    if (!activations || !weights) return std::nullopt;
    if (activations->greatest() < weights->greatest()) std::swap(activations, weights);
    const std::optional<DType> code_type =
        choose_code_type(target, activations->codes, weights->differences());
    const Interval greatest_sum = kernel.axes[dot.inner.last()].extent.bounds() *
                                  activations->differences() * weights->differences();
    if (!code_type || !is_within(greatest_sum, range_of(DType::I32))) return std::nullopt;
    return integer_dot(ir, dot, *activations, *weights, *code_type, new_ids);
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
