#include "lower/simd/dot/choose_unpacking.hpp"

#include <algorithm>

#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using tile::ValueId;

std::optional<DotPlan::BlockScale> find_block_scale(const CostModel& model,
                                                    const DotChoice& choice) {
  constexpr double kShortestBlock = 8;
  const tile::Instruction& factor = model.kernel()[choice.dot().vector_factor];
  const int last = choice.stage.stage.inner.last();
  if (factor.op() != Op::Mul || !is_float(factor.type) || model.length(last) < kShortestBlock ||
      model.kernel().axes[last].may_be_empty()) {
    return std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    const ValueId scale = factor.operands[1 - side];
    if (!model.varying(scale).contains(last))
      return DotPlan::BlockScale{factor.operands[side], scale};
  }
  return std::nullopt;
}

/// The last value on the way to `factor` that follows from `load` and from constants alone.
ValueId find_level(const CostModel& model, ValueId factor, ValueId load) {
  ValueId level = load;
  for (const ValueId id : model.computed_for(factor)) {
    const std::vector<ValueId> parts = model.computed_for(id);
    const auto is_pure = [&](ValueId part) {
      return part == load || model.kernel()[part].is<inst::Constant>() || model.kernel()[part].op();
    };
    const bool fills_a_lane = bit_width(model.kernel()[id].type) == 32;
    if (fills_a_lane && std::ranges::count(parts, load) > 0 && std::ranges::all_of(parts, is_pure))
      level = id;
  }
  return level;
}

std::optional<DotPlan::Fields> find_fields(const CostModel& model, const DotChoice& choice) {
  constexpr int kTableLanes = 16;
  const DotPlan& plan = choice.dot();
  const tile::AxisSet depth = choice.stage.stage.inner;
  const tile::Axis& last = model.kernel().axes[depth.last()];
  for (const ValueId id : plan.packed) {
    const DType type = model.kernel()[id].type;
    if (!is_packed(type) || !model.varying(id).includes(depth) ||
        serves_other_dots(model, choice, id))
      continue;
    const int per_word = 32 / bit_width(type);
    const auto cuts_words = [&](const DotPlan::Block& block) {
      return block.axis == depth.last() && block.length % per_word != 0;
    };
    const Expr begin = last.window.value_or(tile::Range()).begin;
    if (known_divisor(last.extent) % per_word != 0 || known_divisor(begin) % per_word != 0 ||
        std::ranges::any_of(plan.depth_blocks, cuts_words)) {
      continue;
    }
    const ValueId level =
        find_level(model, plan.block_scale ? plan.block_scale->unscaled : plan.vector_factor, id);
    const bool looks_up =
        level != id && model.target().has_lookup && choice.stage.lanes == kTableLanes;
    return DotPlan::Fields{id, looks_up ? std::optional(level) : std::nullopt};
  }
  return std::nullopt;
}

}  // namespace

void choose_unpacking(const CostModel& model, DotChoice& choice) {
  DotPlan& plan = choice.dot();
  if (plan.vector_copy || plan.packed.empty() || plan.packed.back() == plan.vector_factor) return;
  plan.block_scale = find_block_scale(model, choice);
  plan.fields = find_fields(model, choice);
  if (plan.fields) choice.vector_cost /= 2;  // Its loads and shuffles are gone.
}

}  // namespace frit::impl::simd
