#include "lower/simd/dot/pairs.hpp"

#include <array>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"
#include "lower/simd/plan/choose_copies.hpp"
#include "math/scalar_ops.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using tile::AxisSet;
using tile::ValueId;

bool may_take_bf16(const CostModel& model, const tile::Instruction& dot) {
  const auto is_exact = [&](size_t side) {
    return tile::is_widened_from(model.kernel(), dot.operands[side], DType::BF16);
  };
  // The weights of a softmax may be rounded as their sum is.
  const bool rounds_weights = dot.as<inst::Dot>().rounded_to == DType::BF16 &&
                              tile::needs_reduction(model.kernel(), dot.operands[0]);
  return permits_narrowing(model.fpmath(), NarrowFormat::BF16) ||
         (is_exact(1) && (is_exact(0) || rounds_weights));
}

/// The value `id` as a bf16, in the upper half of a u32.
Value upper_half(Point& point, ValueId id, int copy) {
  const Context& context = point.context();
  const Value wide = point.builder().splat(point.value(id, copy), point.lanes().count);
  if (tile::is_widened_from(context.kernel, id, DType::BF16)) return bitcast(wide, DType::U32);
  // The products flush subnormals anyway.
  const Value narrow = math::apply(Op::Cast, std::array{wide}, DType::BF16,
                                   math::features_of(context.target, FpmathMode::BF16));
  return cast(bitcast(narrow, DType::U16), DType::U32) << 16;
}

}  // namespace

void choose_pairs(const CostModel& model, DotChoice& choice) {
  constexpr double kLeastColumns = 8;  // So many repay pairing each scalar.
  constexpr double kMostCopyCost = 1;  // More means that it gathers.
  DotPlan& plan = choice.dot();
  const tile::Instruction& dot = model.first_root(choice.stage.stage);
  const std::optional<tile::Stream> stream = tile::find_stream(model.kernel());
  const int depth = dot.inner.last();
  if (!stream || !dot.inner.contains(stream->axis) || dot.type != DType::F32 ||
      model.target().find_vector_dot(DotPlan::Pairs::kFactors) == nullptr ||
      !may_take_bf16(model, dot) || !plan.packed.empty() ||
      model.planned_length(choice.column()) < kLeastColumns ||
      !(model.varying(plan.scalar_factor) & model.varying(plan.vector_factor)).contains(depth)) {
    return;
  }
  const std::optional<PricedCopy> scalars =
      cheapest_copy(model, plan.scalar_factor, choice.stage.stage.kept, std::nullopt);
  const std::optional<PricedCopy> vectors =
      cheapest_copy(model, plan.vector_factor, AxisSet::of(choice.column()), std::nullopt);
  if (!scalars || !vectors || scalars->cost > kMostCopyCost) return;
  plan.pairs = {scalars->copy, vectors->copy};
  plan.scalar_copy.reset();
  plan.vector_copy.reset();
  choice.stage.cost /= 2;
  choice.scalar_cost = scalars->cost;
  choice.vector_cost = vectors->cost;
}

Location copy_pairs(Task& task, const Copy& copy, int depth) {
  const Context& context = task.point().context();
  const AxisSet bound = context.kernel.parallel_axes() - task.looped();
  std::vector<int> axes = (context.varying[copy.value] - bound).ending_with(copy.to);
  const Location saved = task.allocate(DType::U32, axes, AxisSet::of(copy.to), copy.lanes);
  const StagePlan plan = stage_of(context, copy);
  const Loops loops = task.loops_for(plan);
  std::erase(axes, depth);
  const tile::Range range = task.point().range(depth);
  const Value end = task.point().scalar(range.end);
  const bool is_even = known_divisor(range.length()) % 2 == 0;
  context.builder.repeat(
      {task.point().scalar(range.begin), end, 2, /*guards_loads=*/true}, [&](Value first) {
        const Value has_second = is_even ? context.builder.boolean(true) : first + 1 < end;
        Point pair = task.point();
        loops.for_each(pair, axes, [&](Point& low) {
          Point high = low;
          low.bind(depth, first);
          high.bind(depth, select(has_second, first + 1, first));
          for (int vector = 0; vector < low.lanes().copies; ++vector) {
            const Value second = select(has_second, upper_half(high, copy.value, vector), 0);
            low.store(saved, vector, (upper_half(low, copy.value, vector) >> 16) | second);
          }
        });
      });
  return saved;
}

}  // namespace frit::impl::simd
