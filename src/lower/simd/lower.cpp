#include "lower/simd/lower.hpp"

#include <algorithm>

#include "lower/simd/any_stage.hpp"
#include "lower/simd/dot/packing.hpp"
#include "lower/simd/emit/ordered.hpp"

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

}  // namespace

Lowered lower(const tile::Kernel& source, const Target& target,
              std::span<const BufferTraits> buffers) {
  if (const auto root = tile::find_ordered(source)) return lower_ordered(source, *root, target);
  const CostModel model(source, target, buffers);
  const Plan plan = make_plan(model);
  Lowered lowered{.choices = to_string(plan), .tasks = Task::count(source, plan)};
  estimate_time(model, plan, lowered);
  tile::Kernel kernel = source;
  lowered.packings = pack_constants(kernel, plan, static_cast<int>(buffers.size()));

  lane::Builder builder;
  const math::Features features = math::features_of(target);
  Context context{kernel, target, tile::varying_axes(kernel), features, builder};
  const lane::LoopRange tasks{builder.first_task(), builder.end_task(), 1, /*guards_loads=*/true};
  builder.repeat(tasks, [&](lane::Value number) {
    Task task(context, plan, number);
    std::span<const StagePlan> stages = plan.stages;
    if (plan.stream) {
      const size_t streamed = std::ranges::count_if(stages, &StagePlan::reduces);
      lower_stream(task, *plan.stream, stages.first(streamed));
      stages = stages.subspan(streamed);
    }
    for (const StagePlan& stage : stages) lower_stage(task, stage);
    lowered.scratch_bytes = task.scratch_bytes();
  });
  lowered.function = std::move(builder).finish();
  lowered.function.has_register_tiles = std::ranges::any_of(
      plan.stages, [](const StagePlan& stage) { return stage.dot.has_value(); });
  return lowered;
}

}  // namespace frit::impl::simd
