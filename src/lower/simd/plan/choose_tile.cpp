#include "lower/simd/plan/choose_tile.hpp"

#include <algorithm>
#include <bit>

#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Kernel;
using tile::ValueId;

/// The tile width of a sweep: as wide as leaves enough tasks, and the tile in cache if it is
/// reread.
int64_t sweep_width(const CostModel& model, const Plan& plan, const StagePlan& stage) {
  constexpr double kWidest = 1024;
  const double enough_tasks = std::max(16.0, 2.0 * model.tuning().cores);
  double width = std::min(kWidest, model.points(model.kernel().parallel_axes()) / enough_tasks);
  const auto loops_over_rows = [](const StagePlan& other) { return !other.stage.inner.empty(); };
  if (std::ranges::count_if(plan.stages, loops_over_rows) > 1) {
    const double column_bytes = model.points(stage.stage.inner) * sizeof(float);
    width = std::min(width, static_cast<double>(model.tuning().l2_bytes) / 2 / column_bytes);
  }
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max(width, 1.0))));
}

/// For each load that `stage` has to gather, the innermost axis whose rows could share it.
AxisSet sharing_axes(const CostModel& model, const StagePlan& stage) {
  constexpr double kManyRows = 48;
  const Kernel& kernel = model.kernel();
  AxisSet axes;
  for (const ValueId id : tile::cone(kernel, stage.stage.roots)) {
    if (!kernel[id].is_direct_load() ||
        model.vector_work({&id, 1}, stage.vector_axis.value(), stage.lanes) <= stage.lanes) {
      continue;
    }
    const std::vector<int> others = (tileable_axes(kernel) - model.varying(id)).list();
    if (!others.empty() && model.length(others.back()) >= kManyRows) {
      axes |= AxisSet::of(others.back());
    }
  }
  return axes;
}

/// By axis: a number that the tile size has to be a multiple of. All are powers of two.
std::vector<int64_t> tile_units(const CostModel& model, const Plan& plan) {
  constexpr int64_t kTransposedSide = 128;
  constexpr int64_t kFewRows = 4;
  constexpr int64_t kSharingRows = 16;
  std::vector<int64_t> units(model.kernel().axes.size(), 1);
  const AxisSet untiled = model.kernel().parallel_axes() - tileable_axes(model.kernel());
  const auto need = [&](int axis, int64_t unit) {
    if (!untiled.contains(axis)) units[axis] = std::max(units[axis], unit);
  };
  for (const StagePlan& stage : plan.stages) {
    if (!stage.vector_axis) continue;
    need(*stage.vector_axis, stage.width());
    if (stage.sweep_rows > 0) need(*stage.vector_axis, sweep_width(model, plan, stage));
    for (const Copy& copy : stage.staged) {
      need(copy.from, kTransposedSide);
      need(copy.to, kTransposedSide);
    }
    for (const int axis : sharing_axes(model, stage).list()) need(axis, kSharingRows);
    const tile::Instruction& root = model.first_root(stage.stage);
    if (!root.is<inst::Dot>()) continue;
    // The few rows of a product take turns on each part of the large factor that they share.
    for (const ValueId factor : root.operands) {
      for (const int axis : (model.kernel().parallel_axes() - model.varying(factor)).list()) {
        if (model.length(axis) <= kFewRows) need(axis, kFewRows);
      }
    }
  }
  return units;
}

}  // namespace

void choose_tile(const CostModel& model, Plan& plan) {
  const Kernel& kernel = model.kernel();
  const SimdTuning& sizes = model.tuning().simd;
  std::vector<int> axes = tileable_axes(kernel).list();
  std::ranges::reverse(axes);
  plan.tile = tile_units(model, plan);
  double points = 1;
  for (const StagePlan& stage : plan.stages) {
    points = std::max(points, model.points(stage.stage.axes()));
  }
  const double share =
      points * model.points(kernel.parallel_axes()) / (sizes.tasks_per_core * model.tuning().cores);
  const double task_points =
      scaled(std::clamp(share, sizes.short_task,
                        plan.stages.size() > 1 ? sizes.cached_task : sizes.long_task),
             model.departure().rows);
  for (const int axis : axes) points *= plan.covered(model, axis);
  for (const int axis : axes) {
    points /= plan.covered(model, axis);
    const int64_t unit = plan.tile[axis];
    const int64_t wanted =
        std::min(static_cast<int64_t>(task_points / points), kernel.axes[axis].extent.bounds().max);
    plan.tile[axis] = round_up(std::max(wanted, unit), unit);
    points *= plan.covered(model, axis);
    if (plan.tile[axis] > 1) plan.looped |= AxisSet::of(axis);
  }
}

void add_needed_loops(const CostModel& model, Plan& plan) {
  const AxisSet tileable = tileable_axes(model.kernel());
  for (const StagePlan& stage : plan.stages) {
    if (stage.vector_axis) plan.looped |= AxisSet::of(*stage.vector_axis) & tileable;
    for (const auto& [axis, cuts] : stage.cuts) plan.looped |= AxisSet::of(axis) & tileable;
  }
}

}  // namespace frit::impl::simd
