#include "compiler/pipeline.hpp"

#include <algorithm>
#include <tuple>

#include "compiler/accumulators.hpp"
#include "compiler/buffer_traits.hpp"
#include "compiler/check_types.hpp"
#include "fusion/in_place.hpp"
#include "fusion/layouts.hpp"
#include "fusion/merge.hpp"
#include "fusion/sweep.hpp"
#include "graph/inspect.hpp"
#include "legalize/legalize.hpp"
#include "lower/simd/lower.hpp"
#include "lower/simt/lower.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/atomic_scatter.hpp"
#include "schedule/pair_products.hpp"
#include "schedule/split_reduction.hpp"
#include "schedule/stream_softmax.hpp"
#include "schedule/unroll_windows.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

fusion::Plan plan_fusion(const Graph& graph, const CompileOptions& options) {
  fusion::Plan plan = fusion::sweep(graph, options.fuse, options.frozen_inputs);
  if (options.fuse) fusion::merge_groups(graph, plan);
  fusion::place_updates(graph, plan);
  fusion::choose_layouts(graph, plan);
  return plan;
}

void reshape_stages(tile::Kernel& kernel, const fusion::Group& group,
                    const CompileOptions& options) {
  if (group.attends) return schedule::stream_softmax(kernel);
  schedule::unroll_windows(kernel);
  if (group.contractions == 0) return;
  const bool may_narrow = permits_narrowing(options.modes.fpmath, NarrowFormat::BF16);
  schedule::pair_products(kernel, {.int16 = options.target.has_int16_dot,
                                   .bf16 = options.target.has_bf16_dot && may_narrow});
}

/// Into how many chunks the reductions of a group's kernel are split.
double chunks_of(const tile::Kernel& kernel, const fusion::Group& group,
                 std::span<const BufferTraits> buffers, const CompileOptions& options) {
  if (!options.target.gpu) return group.split ? schedule::chunks_for_cpus(kernel) : 1;
  if (!schedule::can_split(kernel)) return 1;
  return simt::wanted_chunks({kernel, options.target, buffers, options.modes.fpmath});
}

std::vector<schedule::BoundKernel> schedule_group(const Graph& graph, fusion::Plan& plan,
                                                  const fusion::Group& group,
                                                  const CompileOptions& options) {
  schedule::BoundKernel whole = schedule::build_kernel(graph, plan, group);
  if (options.target.gpu) schedule::make_scatter_atomic(whole.kernel);
  schedule::arrange_axes(whole.kernel);
  if (!group.split) reshape_stages(whole.kernel, group, options);
  const double chunks = chunks_of(
      whole.kernel, group, buffer_traits(graph, plan, group, whole, options.target), options);
  if (chunks < 2) return {std::move(whole)};
  return schedule::split_reduction(whole, chunks, [&](DType type, const Expr& count) {
    plan.buffers.push_back({.type = {type, {count}}, .strides = {1}});
    return static_cast<fusion::BufferId>(plan.buffers.size()) - 1;
  });
}

void check_frozen_inputs(const Graph& graph, std::span<const int> positions) {
  for (const int position : positions) {
    const GraphInput& input = graph.inputs()[position];
    require(std::ranges::none_of(graph[input.node].type.shape, has_sizes) &&
                std::ranges::none_of(input.strides, has_sizes),
            Status::InvalidShape,
            "input '{}' cannot be frozen: its shape {} and strides {} are not both static",
            input.name, graph[input.node].type.shape, input.strides);
    require(std::ranges::count(graph.outputs(), position, &GraphOutput::reuses) == 0,
            Status::InvalidGraph, "input '{}' cannot be frozen: an output is written into it",
            input.name);
  }
}

}  // namespace

Graph prepare(const Graph& source, const CompileOptions& options) {
  std::ignore = fusion_device(source);  // Refuses mixed devices.
  check_types(source, options.target);
  check_frozen_inputs(source, options.frozen_inputs);
  return choose_accumulators(legalize_types(source), options.modes.accumulation);
}

Schedule make_schedule(const Graph& graph, const CompileOptions& options) {
  Schedule result{plan_fusion(graph, options)};
  int launches = 0;
  for (size_t number = 0; const fusion::Group& group : result.plan.groups) {
    for (schedule::BoundKernel& bound : schedule_group(graph, result.plan, group, options)) {
      tile::verify(bound.kernel);
      ScheduledKernel kernel{group.prepares
                                 ? fmt::format("fold{}", result.kernels.size() - launches)
                                 : fmt::format("kernel{}", launches++),
                             number, std::move(bound), group.prepares};
      kernel.buffers = buffer_traits(graph, result.plan, group, kernel.bound, options.target);
      result.kernels.push_back(std::move(kernel));
    }
    ++number;
  }
  return result;
}

Lowered lower_kernel(const tile::Kernel& kernel, std::span<const BufferTraits> buffers,
                     const CompileOptions& options) {
  const Target& target = options.target;
  Lowered lowered = target.gpu ? simt::lower({kernel, target, buffers, options.modes.fpmath})
                               : simd::lower(kernel, target, buffers);
  for (Packing& packing : lowered.packings) schedule::arrange_axes(packing.kernel);
  lane::verify(lowered.function);
  return lowered;
}

}  // namespace frit::impl
