#include "compiler/pipeline.hpp"

#include <tuple>

#include "compiler/accumulators.hpp"
#include "compiler/check_types.hpp"
#include "fusion/in_place.hpp"
#include "fusion/merge.hpp"
#include "fusion/sweep.hpp"
#include "graph/inspect.hpp"
#include "legalize/legalize.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/split_reduction.hpp"

namespace frit::impl {
namespace {

fusion::Plan plan_fusion(const Graph& graph, bool fuse) {
  fusion::Plan plan = fusion::sweep(graph, fuse);
  if (fuse) fusion::merge_groups(graph, plan);
  fusion::place_updates(graph, plan);
  return plan;
}

std::vector<schedule::BoundKernel> schedule_group(const Graph& graph, fusion::Plan& plan,
                                                  const fusion::Group& group) {
  schedule::BoundKernel whole = schedule::build_kernel(graph, plan, group);
  schedule::arrange_axes(whole.kernel);
  if (!group.split) return {std::move(whole)};
  return schedule::split_reduction(whole, [&](DType type, const Expr& count) {
    plan.buffers.push_back({.type = {type, {count}}, .strides = {1}});
    return static_cast<fusion::BufferId>(plan.buffers.size()) - 1;
  });
}

}  // namespace

Graph prepare(const Graph& source, const CompileOptions& options) {
  std::ignore = fusion_device(source);  // Refuses mixed devices.
  check_types(source, options.target);
  return choose_accumulators(legalize_types(source), options.modes.accumulation);
}

Schedule make_schedule(const Graph& graph, bool fuse) {
  Schedule result{plan_fusion(graph, fuse)};
  for (size_t group = 0; group < result.plan.groups.size(); ++group) {
    for (schedule::BoundKernel& bound :
         schedule_group(graph, result.plan, result.plan.groups[group])) {
      tile::verify(bound.kernel);
      result.kernels.push_back(
          {fmt::format("kernel{}", result.kernels.size()), group, std::move(bound)});
    }
  }
  return result;
}

simd::Lowered lower_kernel(const ScheduledKernel& kernel, const Target& target) {
  simd::Lowered lowered = simd::lower(kernel.bound.kernel, target);
  lane::verify(lowered.function);
  return lowered;
}

}  // namespace frit::impl
