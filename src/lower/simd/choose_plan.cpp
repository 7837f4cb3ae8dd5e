// The order in which a plan's choices are made.
#include <algorithm>

#include "lower/simd/dot/choose_epilogue.hpp"
#include "lower/simd/dot/plan_dots.hpp"
#include "lower/simd/lower.hpp"
#include "lower/simd/plan/choose_copies.hpp"
#include "lower/simd/plan/choose_loops.hpp"
#include "lower/simd/plan/choose_memory.hpp"
#include "lower/simd/plan/choose_tile.hpp"
#include "lower/simd/plan/plan_row_scatter.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Kernel;

/// Reductions along the same rows choose together, so that they can share what they load and
/// compute.
std::optional<int> cheapest_axis(const CostModel& model, const Plan& plan, const StagePlan& stage,
                                 AxisSet parallel) {
  const auto cost_of = [&](std::optional<int> axis) {
    double cost = 0;
    for (const StagePlan& other : plan.stages) {
      const bool is_alike = stage.reduces && other.reduces && !other.dot && !plan.stream &&
                            other.stage.has_axes_of(stage.stage);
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

/// Chooses the block. The softmax takes the vectors of its dots, and what those copy for all blocks
/// alike is copied once.
void plan_stream(const CostModel& model, Plan& plan) {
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
    if (model.first_root(stage.stage).is<inst::Reduce>()) {
      stage.vector_axis = queries;
    }
  }
  const double row = model.points(stream.parts.summed - AxisSet::of(axis));
  const SimdTuning& sizes = model.tuning().simd;
  const double keys = queries ? sizes.keys_between_tiles : sizes.keys_between_loops;
  stream.block = std::max<int64_t>(scaled(keys, model.departure().depth) / row, 1);
}

Plan make_plan(const CostModel& model) {
  const Kernel& kernel = model.kernel();
  if (std::optional<Plan> rows = plan_row_scatter(model)) return *rows;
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
  shape_loops(model, tiled, plan);
  if (!dots_chose_tile) choose_tile(model, plan);
  add_needed_loops(model, plan);
  choose_copies(model, plan);
  choose_keeps(model, plan);
  choose_streaming(model, plan);
  if (!model.departure().omits_prefetches) choose_prefetches(model, plan);
  choose_epilogue(model, plan);
  return plan;
}

}  // namespace

AnyPlan choose_plan(const LoweringJob& job) {
  const CostModel model(job);
  const std::optional<tile::ValueId> root = tile::find_ordered(job.kernel);
  if (!root) return make_plan(model);
  if (job.kernel[*root].is<inst::Merge>()) return MergePlan();
  if (job.kernel[*root].is<inst::Scan>()) return plan_scan(model, *root);
  return plan_sort(model, *root);
}

}  // namespace frit::impl::simd
