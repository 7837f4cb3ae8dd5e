#include "lower/simd/lower.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/any_stage.hpp"
#include "lower/simd/dot/packing.hpp"
#include "lower/simd/emit/ordered.hpp"
#include "lower/simd/emit/stages.hpp"
#include "lower/simd/plan/stripes.hpp"
#include "support/overloaded.hpp"

namespace frit::impl::simd {
namespace {

void estimate_time(const CostModel& model, const Plan& plan, Lowered& lowered) {
  const tile::Kernel& kernel = model.kernel();
  double nanoseconds = 0;
  double most_points = 0;
  for (const StagePlan& stage : plan.stages) {
    const tile::AxisSet axes = kernel.parallel_axes() | stage.stage.axes();
    const double points = model.points(axes);
    nanoseconds += points * stage.cost * model.tuning().simd.nanoseconds_per_instruction;
    if (points <= most_points) continue;
    most_points = points;
    lowered.elements = 1;
    for (const int axis : axes.list()) {
      lowered.elements = lowered.elements * kernel.axes[axis].visited_length();
    }
  }
  for (tile::ValueId id = 0; id < kernel.values.size(); ++id) {
    if (kernel[id].is_access())
      nanoseconds += model.bytes(id) * model.tuning().simd.nanoseconds_per_cached_byte;
  }
  lowered.nanoseconds_per_element = nanoseconds / most_points;
}

Lowered lower_loops(const LoweringJob& job, const Plan& plan) {
  const auto& [source, target, buffers, fpmath, departure] = job;
  const CostModel model(job);
  const int64_t owners = plan.row_scatter ? plan.row_scatter->owners : 1;
  Lowered lowered{.tasks = Task::count(source, plan) * owners, .stripes = stripes_of(model, plan)};
  estimate_time(model, plan, lowered);
  tile::Kernel kernel = source;
  lowered.packings = pack_constants(kernel, plan, static_cast<int>(buffers.size()));

  lane::Builder builder;
  // Products flush subnormals anyway, so the roundings around them may too.
  const math::Features features =
      math::features_of(target, kernel.has<inst::Dot>() ? fpmath : FpmathMode::Strict);
  Context context{kernel, target, tile::varying_axes(kernel), features, builder};
  const lane::LoopRange tasks{builder.first_task(), builder.end_task(), 1, /*guards_loads=*/true};
  builder.repeat(tasks, [&](lane::Value number) {
    const lane::Value tile = number / owners;
    Task task(context, plan, tile);
    if (plan.row_scatter) {
      return lower_row_scatter(task, plan.stages.front(), *plan.row_scatter,
                               number - (tile * owners));
    }
    std::span<const StagePlan> stages = plan.stages;
    if (plan.stream) {
      const size_t streamed = std::ranges::count_if(stages, &StagePlan::reduces);
      lower_stream(task, *plan.stream, stages.first(streamed));
      stages = stages.subspan(streamed);
    }
    for (const StagePlan& stage : stages) {
      lower_stage(task, stage);
      if (stage.dot && stage.dot->runs_epilogue) break;
    }
    lowered.scratch_bytes = task.scratch_bytes();
  });
  lowered.function = std::move(builder).finish();
  // Other dots have so many products for each address that they gain nothing.
  lowered.function.repays_scheduling = std::ranges::any_of(plan.stages, [](const StagePlan& stage) {
    return stage.dot && (stage.dot->tiles || !stage.dot->streamed.empty());
  });
  return lowered;
}

}  // namespace

Lowered lower(const LoweringJob& job, const AnyPlan& plan) {
  return std::visit(Overloaded{[&](const Plan& loops) { return lower_loops(job, loops); },
                               [&](const ScanPlan& scan) { return lower_scan(job, scan); },
                               [&](const SortPlan& sort) { return lower_sort(job, sort); },
                               [&](const MergePlan& /*merge*/) { return lower_merge(job); }},
                    plan);
}

}  // namespace frit::impl::simd
