#include "lower/simt/matrix/score_tile.hpp"

#include <algorithm>
#include <numbers>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::ValueId;

ScoreTile::ScoreTile(Thread& thread, const AttentionPlan& plan, std::span<const Cell> cells,
                     Points points)
    : thread_(thread), kernel_(thread.kernel()), plan_(plan), points_(std::move(points)) {
  const auto key_of = [](const Cell& cell) { return cell.depth.constant_term(); };
  const auto [first, last] = std::ranges::minmax(cells, {}, key_of);
  for (size_t number = 0; number < cells.size(); ++number) {
    const int64_t key = key_of(cells[number]);
    if (key == key_of(first) || key == key_of(last)) ends_.push_back(points_[number]);
  }
  const Factor& weights = plan.total.factors[kLeft];
  if (weights.rounds_to_tf32 || is_narrow_float(weights.type)) note_estimable(weights.value);
}

void ScoreTile::note_estimable(ValueId id) {
  const Instruction& value = kernel_[id];
  if (value.op() == Op::Exp && value.type == DType::F32) estimable_.insert(id);
  if (value.op() != Op::Mul && value.op() != Op::Select && value.op() != Op::Cast) return;
  for (const ValueId operand :
       std::span(value.operands).subspan(value.op() == Op::Select ? 1 : 0)) {
    if (tile::needs_reduction(kernel_, operand)) note_estimable(operand);
  }
}

Values ScoreTile::up_to_last_key(ValueId id, Scalar otherwise) {
  thread_.fetch({&id, 1}, points_);
  for (const ValueId part : thread_.problem().needed_by({&id, 1})) {
    if (!visited_.insert(part).second) continue;
    if (estimable_.contains(part)) estimate_exponential(part);
    if (is_mask_with_straight_edges(part)) apply_mask(part);
  }
  lane::Builder& builder = thread_.builder();
  Indices& indices = thread_.indices();
  const Values values = thread_.values(id, points_);
  // With several axes of keys, the ends of a window may lie anywhere in a tile.
  Value is_inside = builder.boolean(true);
  for (const Point& point : plan_.keys.axes.size() == 1 ? ends_ : points_) {
    is_inside = is_inside & indices.holds(point.conditions);
  }
  return builder.when(~is_inside, values, [&] {
    Values masked;
    for (size_t cell = 0; cell < points_.size(); ++cell) {
      masked.push_back(select(indices.holds(points_[cell].conditions), values[cell],
                              builder.constant(otherwise)));
    }
    return masked;
  });
}

/// Such a mask lets all of a row's keys through if it does the first and the last.
bool ScoreTile::is_mask_with_straight_edges(ValueId id) const {
  if (kernel_[id].op() != Op::Select || plan_.keys.axes.size() != 1) return false;
  const int axis = plan_.keys.axes.front();
  const Instruction& test = kernel_[kernel_[id].operands.front()];
  const auto is_linear = [&](const Expr& condition) {
    return coefficient_of(condition, axis).has_value();
  };
  return test.is<inst::Test>() && test.operands.empty() &&
         std::ranges::all_of(test.conditions, is_linear);
}

void ScoreTile::apply_mask(ValueId id) {
  const std::vector<ValueId>& operands = kernel_[id].operands;
  Value is_inside = thread_.builder().boolean(true);
  for (const Value passes : thread_.values(operands[0], ends_)) is_inside = is_inside & passes;
  const Values unmasked = thread_.values(operands[1], points_);
  thread_.define(id, points_, thread_.builder().when(~is_inside, unmasked, [&] {
    return thread_.values(id, points_);
  }));
}

void ScoreTile::estimate_exponential(ValueId id) {
  Values values = thread_.values(kernel_[id].operands.front(), points_);
  for (Value& value : values) {
    value = thread_.builder().estimate(lane::Estimated::Exp2, value * std::numbers::log2e);
  }
  thread_.define(id, points_, values);
}

}  // namespace frit::impl::simt
