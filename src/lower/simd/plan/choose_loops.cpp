#include "lower/simd/plan/choose_loops.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/simd/plan/choose_copies.hpp"
#include "lower/simd/plan/cuts.hpp"
#include "lower/simd/plan/records.hpp"

namespace frit::impl::simd {

namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// For one vector of each of the stage's reductions.
int accumulator_registers(const Kernel& kernel, const tile::Stage& stage) {
  int total = 0;
  for (const ValueId root : stage.roots) {
    const int registers = bit_width(kernel[kernel[root].operands.front()].type) == 64 ? 2 : 1;
    total += registers * (info(kernel[root].reduction()).step ? 1 : 2);
  }
  return total;
}

/// Enough independent vectors to hide latency, as far as registers and compile time allow.
int choose_unrolling(const CostModel& model, const StagePlan& plan,
                     std::span<const ValueId> values) {
  constexpr double kLeastPoints = 4096;
  constexpr double kManyPoints = 1 << 17;
  const Kernel& kernel = model.kernel();
  if (!plan.vector_axis || tile::scatters(kernel)) return 1;
  const double points = model.points(kernel.parallel_axes() | plan.stage.axes());
  if (points < kLeastPoints) return 1;
  // Long chains gain from interleaving even if they spill, but only long runs repay compiling it.
  const double most_instructions = points < kManyPoints ? 240 : 800;

  const int accumulators = plan.reduces ? accumulator_registers(kernel, plan.stage) : 0;
  const double work = model.work(values, plan.vector_axis);
  const double vectors = std::ceil(model.length(*plan.vector_axis) / plan.lanes);
  int fields = 1;  // They are independent already.
  for (const ValueId id : values) {
    fields = std::max(fields, record_of(kernel, id, *plan.vector_axis).value_or(Record()).size());
  }
  int copies = 4;
  while (copies > 1 && (copies * work > most_instructions || copies >= 2 * vectors ||
                        4 * copies * fields > model.target().vector_registers ||
                        2 * copies * accumulators > model.target().vector_registers)) {
    copies /= 2;
  }
  return copies;
}

bool masks_are_cheap(const CostModel& model, std::span<const ValueId> values, int axis) {
  const std::optional<int> narrowest = model.target().masked_access_bits;
  const auto is_too_narrow = [&](ValueId id) {
    const Instruction& value = model.kernel()[id];
    return value.is_access() && model.varying(id).contains(axis) &&
           bit_width(value.type) < narrowest;
  };
  return narrowest && std::ranges::none_of(values, is_too_narrow);
}

/// How many times as much code the stage has with these cuts as without.
double growth(const CostModel& model, const StagePlan& plan, int axis, std::span<const Expr> cuts,
              double work) {
  double total = 0;
  for (const tile::Range& piece : pieces_between(cuts, model.kernel().axes[axis].extent)) {
    total += model.work(needed_in(model.kernel(), plan.stage.roots, axis, piece), std::nullopt);
  }
  return total / work;
}

/// Cutting a sliver off a short row would take a whole vector for it.
bool masks_beat_cuts(const CostModel& model, const StagePlan& plan, std::span<const ValueId> values,
                     int axis, std::span<const Expr> cuts) {
  constexpr double kFewVectors = 4;
  if (plan.vector_axis != axis || !plan.masks_are_cheap ||
      model.length(axis) > kFewVectors * plan.lanes) {
    return false;
  }
  const auto is_sliver = [&](const tile::Range& piece) {
    return 4 * estimate(piece.length()) <= plan.lanes;
  };
  const auto is_linear = [&](ValueId id) {
    return coefficient_of(model.kernel()[id].expr, axis).has_value();
  };
  return std::ranges::any_of(pieces_between(cuts, model.kernel().axes[axis].extent), is_sliver) &&
         std::ranges::all_of(values, is_linear);
}

/// Each piece is a copy of the loop's body. If that is too much code, only the longest is cut out.
void choose_cuts(const CostModel& model, std::span<const ValueId> values, StagePlan& plan) {
  constexpr double kSmallStage = 600;
  constexpr double kGrowthOfALargeStage = 3;
  const Kernel& kernel = model.kernel();
  std::vector<int> axes = (kernel.parallel_axes() | plan.stage.axes()).list();
  std::ranges::reverse(axes);
  const double work = model.work(values, std::nullopt);
  double allowed = std::max(kSmallStage / work, kGrowthOfALargeStage);
  for (const int axis : axes) {
    std::vector<Expr> cuts = find_cuts(kernel, values, axis);
    if (cuts.empty() || masks_beat_cuts(model, plan, values, axis, cuts)) continue;
    double factor = growth(model, plan, axis, cuts, work);
    if (factor > allowed) {
      const tile::Range longest = longest_piece(cuts, kernel.axes[axis].extent);
      std::erase_if(cuts,
                    [&](const Expr& cut) { return cut != longest.begin && cut != longest.end; });
      factor = growth(model, plan, axis, cuts, work);
    }
    if (factor > allowed) continue;
    allowed /= std::max(factor, 1.0);
    plan.cuts[axis] = std::move(cuts);
  }
}

int choose_sweep_rows(const CostModel& model, const StagePlan& plan,
                      std::span<const ValueId> values) {
  constexpr int kRows = 8;
  if (!plan.reduces || !plan.vector_axis || plan.stage.inner.contains(*plan.vector_axis)) return 0;
  const int row_axis = plan.stage.inner.last();
  const bool is_wide = model.length(*plan.vector_axis) > plan.lanes * plan.copies;
  const bool walks_down_columns = std::ranges::any_of(values, [&](ValueId id) {
    // The rows of a sliding window overlap, so each vector finds them all in the same lines.
    const auto slides = [&] {
      return std::abs(estimate(model.stride(id, row_axis).value_or(plan.lanes))) < plan.lanes;
    };
    return model.kernel()[id].is<inst::Load>() && model.varying(id).contains(row_axis) &&
           !slides() && model.stride(id, *plan.vector_axis) == Expr(1) &&
           model.bytes(id) > static_cast<double>(model.tuning().l2_bytes);
  });
  return is_wide && walks_down_columns && model.length(row_axis) > 2 * kRows ? kRows : 0;
}

/// Whether the last vector of a short row takes two registers, and fills only the first.
bool ends_in_empty_register(const CostModel& model, std::span<const ValueId> values, int axis,
                            int lanes) {
  constexpr int64_t kFewVectors = 4;
  const int64_t length = model.kernel().axes[axis].extent.as_constant().value_or(0);
  const auto takes_two = [&](ValueId id) {
    return model.varying(id).contains(axis) && model.kernel()[id].type == DType::F64;
  };
  return length > lanes && length < kFewVectors * lanes && length % lanes != 0 &&
         2 * (length % lanes) <= lanes && std::ranges::any_of(values, takes_two);
}

/// No load is in `transposed` twice.
void shape_stage(const CostModel& model, AxisSet tiled, const Plan& whole, StagePlan& plan,
                 std::set<ValueId>& transposed) {
  const Kernel& kernel = model.kernel();
  const std::vector<ValueId> values = tile::cone(kernel, plan.stage.roots);
  if (const std::optional<int> axis = plan.vector_axis) {
    plan.lanes = model.lanes(values, *axis);
    if (ends_in_empty_register(model, values, *axis, plan.lanes)) plan.lanes /= 2;
    plan.masks_are_cheap = masks_are_cheap(model, values, *axis);
    const auto is_packed = [&](ValueId id) { return whole.packs(id); };
    for (const ValueId id : tile::cone(kernel, plan.stage.roots, is_packed)) {
      const std::optional<int> from = model.transposable_axis(id, *axis);
      if (from && !is_packed(id) && (tiled | plan.stage.inner).contains(*from) &&
          transposed.insert(id).second) {
        plan.staged.push_back(transposing_copy(model, id, *from, *axis));
      }
    }
  }
  plan.cost = model.cost_per_element(plan.stage, plan.vector_axis);
  plan.copies = std::min(choose_unrolling(model, plan, values), model.departure().most_vectors);
  plan.sweep_rows = choose_sweep_rows(model, plan, values);
  choose_cuts(model, values, plan);
}

}  // namespace

void shape_loops(const CostModel& model, AxisSet tiled, Plan& plan) {
  std::set<ValueId> transposed;
  for (StagePlan& stage : plan.stages) {
    if (!stage.dot) shape_stage(model, tiled, plan, stage, transposed);
  }
}

}  // namespace frit::impl::simd
