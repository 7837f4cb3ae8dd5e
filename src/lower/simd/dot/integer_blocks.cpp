#include "lower/simd/dot/integer_blocks.hpp"

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {

namespace {

using lane::Value;
using lane::Values;

/// What stands for the scalar factor of `dot` where all of its elements are 1.
Scalar ones_for(const inst::Dot& dot) {
  if (!dot.words) return Scalar::from_int(DType::I32, 1);
  return Scalar::from_int(DType::U32, dot.words->per_word() == 4 ? 0x0101'0101 : 0x0001'0001);
}

}  // namespace

IntegerBlocks::IntegerBlocks(Task& task, const StagePlan& stage)
    : stage_(stage), dot_(task.point().context().kernel[stage.stage.roots.front()]) {
  if (const std::optional<Copy>& scales = stage.dot.value().scale_copy) lower_copy(task, *scales);
  if (!task.point().context().kernel[dot_.operands[inst::Dot::kZeroPoint]].is_constant(0)) {
    block_sums_ = sum_blocks(task);
  }
}

Location IntegerBlocks::sum_blocks(Task& task) const {
  const Context& context = task.point().context();
  const tile::ValueId weights = dot_.operands[1];
  const int last = dot_.inner.last();
  const Loops loops(stage_, {});
  const std::vector<int> axes = loops.in_order(
      (context.varying[weights] & (task.looped() | stage_.stage.axes())) - tile::AxisSet::of(last));
  const Location saved = task.allocate(DType::I32, axes);
  const Value ones = context.builder.constant(ones_for(dot_.as<inst::Dot>()));
  loops.for_each(task.point(), axes, [&](Point& line) {
    const Values zeros(line.lanes().copies,
                       context.builder.splat(context.builder.zero(DType::I32), stage_.lanes));
    const Values sums = loops.over_axes(line, {&last, 1}, zeros, [&](Point& step, Values carried) {
      for (int copy = 0; Value& sum : carried)
        sum = add_product(dot_, sum, ones, step.value(weights, copy++));
      return carried;
    });
    for (int copy = 0; const Value sum : sums) line.store(saved, copy++, sum);
  });
  return saved;
}

Point IntegerBlocks::at_row(const Point& line, int row) const {
  Point point = line;
  if (const std::optional<int> axis = stage_.dot.value().row_axis) point.advance(*axis, row);
  return point;
}

Values IntegerBlocks::first_sums(const Point& line, int height) const {
  lane::Builder& builder = line.builder();
  Values sums;
  for (int row = 0; row < height; ++row) {
    const Value zero_point = at_row(line, row).value(dot_.operands[inst::Dot::kZeroPoint], 0);
    for (int copy = 0; copy < line.lanes().copies; ++copy) {
      const Value excess = block_sums_
                               ? line.load(*block_sums_, copy, lane::Memory::Stable) * -zero_point
                               : builder.zero(DType::I32);
      sums.push_back(builder.splat(excess, stage_.lanes));
    }
  }
  return sums;
}

Values IntegerBlocks::add_scaled(const Point& line, int height, const Values& sums,
                                 Values totals) const {
  Point columns = line;
  for (int position = 0, row = 0; row < height; ++row) {
    const Value of_row = at_row(line, row).value(dot_.operands[inst::Dot::kScales], 0);
    for (int copy = 0; copy < line.lanes().copies; ++copy, ++position) {
      const Value of_columns = columns.value(dot_.operands[inst::Dot::kScales + 1], copy);
      // Scales that cancel must meet before either meets the sums.
      totals[position] =
          mul_add(cast(sums[position], dot_.type), of_columns * of_row, totals[position]);
    }
  }
  return totals;
}

}  // namespace frit::impl::simd
