// The indices and values at a point.
#include "lower/simd/emit/point.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "lower/simd/plan/cuts.hpp"
#include "math/index_arithmetic.hpp"
#include "math/scalar_ops.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::ValueId;

Value of_copy(const Values& copies, int copy) {
  return copies[copies.size() == 1 ? 0 : copy];
}

}  // namespace

Point::Point(Context& context) : context_(&context) {
  for (const tile::Axis& axis : context.kernel.axes) {
    ranges_.push_back(axis.window.value_or(tile::Range{0, axis.extent}));
  }
}

void Point::confine(int axis, const tile::Range& piece) {
  ranges_[axis] = {max(ranges_[axis].begin, piece.begin), min(ranges_[axis].end, piece.end)};
  pieces_[axis] = piece;
}

void Point::confine_to_block(int axis, int64_t length) {
  pieces_[axis] = {ranges_[axis].begin, ranges_[axis].begin + length};
}

bool Point::may_be_empty(int axis) const {
  const auto piece = pieces_.find(axis);
  if (piece == pieces_.end()) return context_->kernel.axes[axis].may_be_empty();
  return !provably_lt(0, piece->second.length());
}

void Point::bind(int slot, Value value) {
  indices_[slot] = value;
  if (slot >= 0 && slot < tile::AxisSet::kCapacity) bound_ |= tile::AxisSet::of(slot);
}

void Point::advance(int axis, int64_t steps) {
  bind(axis, indices_.at(axis) + steps);
  std::erase_if(values_,
                [&](const auto& entry) { return context_->varying[entry.first].contains(axis); });
}

Value Point::scalar(const Expr& expr) const {
  return math::evaluate(builder(), expr, DType::I64, [&](int slot) {
    const auto bound = indices_.find(slot);
    return bound != indices_.end() ? bound->second
                                   : values_.at(slot - tile::checked_slot(0)).front();
  });
}

bool Point::varies_by_lane(const Expr& expr) const {
  if (!lanes_.axis) return false;
  return std::ranges::any_of(index_slots(expr), [&](int slot) {
    if (indices_.contains(slot)) return slot == lanes_.axis;
    return context_->varying[slot - tile::checked_slot(0)].contains(*lanes_.axis);
  });
}

Value Point::evaluate(const Expr& expr, int copy) const {
  if (!varies_by_lane(expr)) return scalar(expr);
  const DType type = math::index_type(expr);
  return math::evaluate(builder(), expr, type, [&](int slot) {
    if (!indices_.contains(slot)) return of_copy(values_.at(slot - tile::checked_slot(0)), copy);
    const Value first = cast(indices_.at(slot), type);
    if (slot != lanes_.axis) return first;
    return first + (builder().lane_ids({type, lanes_.count}) + (copy * lanes_.count));
  });
}

Value Point::holds(std::span<const Expr> conditions, int copy) const {
  Value all = builder().boolean(true);
  for (const Expr& condition : conditions) {
    Expr here = condition;
    for (const auto& [axis, piece] : pieces_) here = relative_to(here, axis, piece);
    if (provably_lt(here, 0)) return builder().boolean(false);
    if (!provably_nonnegative(here)) all = all & (evaluate(condition, copy) >= 0);
  }
  return all;
}

Value Point::value(ValueId id, int copy) {
  if (!values_.contains(id)) define(id, emit(id));
  return of_copy(values_.at(id), copy);
}

Values Point::emit(ValueId id) {
  const Instruction& instruction = context_->kernel[id];
  const bool by_lane = lanes_.axis && context_->varying[id].contains(*lanes_.axis);
  const int copies = by_lane ? lanes_.copies : 1;
  const auto for_each_copy = [&](const std::function<Value(int)>& build) {
    return builder().interleaved(copies, build);
  };
  if (const auto saved = context_->in_scratch.find(id); saved != context_->in_scratch.end()) {
    return for_each_copy([&](int copy) { return load(saved->second, copy, lane::Memory::Stable); });
  }
  if (instruction.is<inst::Map>()) return emit_map(id, copies);
  if (const std::optional<Record> whole = record(id)) {
    return for_each_copy([&](int copy) { return load_field(*whole, copy); });
  }
  if (const std::optional<Spread> shared = spread(id)) {
    return for_each_copy([&](int copy) { return load_spread(id, *shared, copy); });
  }
  for (const ValueId operand : instruction.operands) value(operand, 0);
  return for_each_copy([&](int copy) {
    return std::visit(
        Overloaded{
            [&](const inst::Constant& constant) { return builder().constant(constant.value); },
            [&](inst::Index) { return cast(evaluate(instruction.expr, copy), DType::I64); },
            [&](inst::Test) { return holds(instruction.conditions, copy); },
            [&](inst::Load) {
              return load(location(id), copy, lane::Memory::Stable,
                          holds(instruction.conditions, copy));
            },
            [&](inst::Check) { return emit_check(id, copy); },
            [&](inst::After) { return value(instruction.operands.front(), copy); },
            [](const auto& /*root*/) -> Value {
              internal_error("a stage's root is needed before the stage has run");
            },
        },
        instruction.kind);
  });
}

Values Point::emit_map(ValueId id, int copies) {
  const Instruction& map = context_->kernel[id];
  const Op op = map.as<inst::Map>().op;
  if (op == Op::Select && context_->kernel[map.operands[0]].is<inst::Test>()) {
    // A cut has often decided the test, and then the other branch is not even built.
    if (const auto decided = value(map.operands[0], 0).as_constant()) {
      const ValueId chosen = map.operands[decided->bits() != 0 ? 1 : 2];
      value(chosen, 0);
      return values_.at(chosen);
    }
  }
  for (const ValueId operand : map.operands) value(operand, 0);
  return builder().interleaved(copies, [&](int copy) {
    Values operands;
    for (const ValueId operand : map.operands) operands.push_back(value(operand, copy));
    return math::apply(op, operands, map.type, context_->features);
  });
}

Value Point::passes(ValueId id, int copy) {
  const Instruction& check = context_->kernel[id];
  const Value index = cast(value(check.operands.front(), copy), DType::U64);
  return index < cast(scalar(check.expr), DType::U64);
}

Value Point::emit_check(ValueId id, int copy) {
  const Instruction& check = context_->kernel[id];
  const Value index = value(check.operands.front(), copy);
  const Value in_range = passes(id, copy);
  Value faulty = ~in_range & holds(check.conditions, copy);
  if (const auto mask = lanes_.mask_of(copy); mask && faulty.lanes() > 1) faulty = faulty & *mask;
  builder().only_if(builder().any(faulty), [&] {
    const Value candidates = faulty.lanes() > 1 ? select(faulty, index, kUnboundedBelow) : index;
    const auto larger = [](const Values& a, const Values& b) { return Values{max(a[0], b[0])}; };
    const Values culprit = fold_lanes({candidates}, candidates.lanes(), larger);
    builder().store({builder().fault_record(), builder().index(0)},
                    builder().index(check.as<inst::Check>().number + 1));
    builder().store({builder().fault_record(), builder().index(1)}, culprit.front());
  });
  return select(in_range, index, 0);
}

}  // namespace frit::impl::simd
