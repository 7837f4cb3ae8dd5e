#include "lower/simd/plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/simd/cost.hpp"
#include "lower/simd/cuts.hpp"
#include "lower/simd/plan_copy.hpp"
#include "lower/simd/plan_dot.hpp"
#include "lower/simd/plan_memory.hpp"
#include "lower/simd/plan_tile.hpp"
#include "lower/simd/records.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::Opcode;
using tile::ValueId;

/// Reductions along the same rows choose together, so that they can share what they load and
/// compute.
std::optional<int> cheapest_axis(const CostModel& model, const Plan& plan, const StagePlan& stage,
                                 AxisSet parallel) {
  const auto cost_of = [&](std::optional<int> axis) {
    double cost = 0;
    for (const StagePlan& other : plan.stages) {
      const bool is_alike = stage.reduces && other.reduces && !other.dot && !plan.stream &&
                            other.stage.inner == stage.stage.inner &&
                            other.stage.kept == stage.stage.kept;
      if (is_alike || &other == &stage) cost += model.cost_per_element(other.stage, axis);
    }
    return cost;
  };
  // The lanes of a scatter must not meet, and only parallel axes promise that.
  const AxisSet inner = tile::scatters(model.kernel()) ? AxisSet() : stage.stage.axes();
  std::optional<int> best;
  double least = cost_of(std::nullopt);
  for (const int axis : (parallel | inner).list()) {
    if (const double cost = cost_of(axis); cost <= least) {
      best = axis;
      least = cost;
    }
  }
  return best;
}

/// Vectorising along a parallel axis widens the tile for every stage, which can push long rows out
/// of the cache. So a stage that does a small part of the work only follows the others there.
void choose_vector_axes(const CostModel& model, AxisSet tileable, Plan& plan) {
  constexpr double kNegligibleShare = 1.0 / 128;
  const auto row_length = [&](const StagePlan& stage) { return model.points(stage.stage.axes()); };
  double longest = 0;
  for (const StagePlan& stage : plan.stages) longest = std::max(longest, row_length(stage));
  const bool is_tiled = !plan.tile.empty();
  const auto follows = [&](const StagePlan& stage) {
    return !is_tiled && row_length(stage) < kNegligibleShare * longest;
  };

  AxisSet widened;
  for (StagePlan& stage : plan.stages) {
    if (stage.vector_axis || follows(stage)) continue;
    stage.vector_axis = cheapest_axis(model, plan, stage, tileable);
    if (stage.vector_axis) widened |= AxisSet::of(*stage.vector_axis) & tileable;
  }
  for (StagePlan& stage : plan.stages) {
    if (follows(stage)) stage.vector_axis = cheapest_axis(model, plan, stage, widened);
  }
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

  int accumulators = 0;
  for (const ValueId root : plan.stage.roots) {
    if (!plan.reduces) break;
    const int registers = bit_width(kernel[kernel[root].operands.front()].type) == 64 ? 2 : 1;
    accumulators += registers * (info(kernel[root].reduction).step ? 1 : 2);
  }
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
    return model.kernel()[id].opcode == Opcode::Load && model.varying(id).contains(row_axis) &&
           model.stride(id, *plan.vector_axis) == Expr(1) &&
           model.bytes(id) > static_cast<double>(model.target().l2_bytes);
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

/// What follows from the vector axis. No load is in `transposed` twice.
void shape_loops(const CostModel& model, AxisSet tiled, StagePlan& plan,
                 std::set<ValueId>& transposed) {
  const Kernel& kernel = model.kernel();
  const std::vector<ValueId> values = tile::cone(kernel, plan.stage.roots);
  if (const std::optional<int> axis = plan.vector_axis) {
    plan.lanes = model.lanes(values, *axis);
    if (ends_in_empty_register(model, values, *axis, plan.lanes)) plan.lanes /= 2;
    plan.masks_are_cheap = masks_are_cheap(model, values, *axis);
    for (const ValueId id : values) {
      const std::optional<int> from = model.transposable_axis(id, *axis);
      if (from && (tiled | plan.stage.inner).contains(*from) && transposed.insert(id).second) {
        plan.staged.push_back(transposing_copy(model, id, *from, *axis));
      }
    }
  }
  plan.cost = model.cost_per_element(plan.stage, plan.vector_axis);
  plan.copies = choose_unrolling(model, plan, values);
  plan.sweep_rows = choose_sweep_rows(model, plan, values);
  choose_cuts(model, values, plan);
}

/// Chooses the block. The softmax takes the vectors of its dots, and what those copy for all blocks
/// alike is copied once.
void plan_stream(const CostModel& model, Plan& plan) {
  constexpr double kBlockBetweenDots = 72;
  constexpr double kPlainBlock = 512;
  StreamPlan& stream = plan.stream.value();
  const int axis = stream.parts.axis;
  std::optional<int> queries;
  for (StagePlan& stage : plan.stages) {
    if (!stage.dot) continue;
    queries = stage.vector_axis;
    for (std::optional<Copy>* copy : {&stage.dot->scalar_copy, &stage.dot->vector_copy}) {
      if (!*copy || model.varying((*copy)->value).contains(axis)) continue;
      stream.invariants.push_back({**copy, stage.stage.axes()});
    }
  }
  for (StagePlan& stage : plan.stages) {
    if (model.kernel()[stage.stage.roots.front()].opcode == Opcode::Reduce) {
      stage.vector_axis = queries;
    }
  }
  const double row = model.points(stream.parts.summed - AxisSet::of(axis));
  stream.block = std::max<int64_t>((queries ? kBlockBetweenDots : kPlainBlock) / row, 1);
}

}  // namespace

Plan make_plan(const CostModel& model) {
  const Kernel& kernel = model.kernel();
  Plan plan;
  for (const tile::Stage& stage : tile::ordered_stages(kernel)) {
    plan.stages.push_back({stage, kernel[stage.roots.front()].reduces()});
  }
  if (const std::optional<tile::Stream> stream = tile::find_stream(kernel)) plan.stream = {*stream};
  plan_dots(model, plan);
  if (plan.stream) plan_stream(model, plan);

  const bool dots_chose_tile = !plan.tile.empty();
  const AxisSet tiled = dots_chose_tile ? plan.looped : tileable_axes(kernel);
  choose_vector_axes(model, tiled, plan);
  std::set<ValueId> transposed;
  for (StagePlan& stage : plan.stages) {
    if (!stage.dot) shape_loops(model, tiled, stage, transposed);
  }
  if (!dots_chose_tile) choose_tile(model, plan);
  add_needed_loops(model, plan);
  choose_copies(model, plan);
  choose_keeps(model, plan);
  choose_streaming(model, plan);
  choose_prefetches(model, plan);
  return plan;
}

}  // namespace frit::impl::simd
