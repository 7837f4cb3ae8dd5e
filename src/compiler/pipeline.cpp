#include "compiler/pipeline.hpp"

#include <tuple>

#include "compiler/group_schedule.hpp"
#include "compiler/library_products.hpp"
#include "fusion/aligned_factors.hpp"
#include "fusion/in_place.hpp"
#include "fusion/layouts.hpp"
#include "fusion/merge.hpp"
#include "fusion/sweep.hpp"
#include "graph/inspect.hpp"
#include "rewrite/accumulators.hpp"
#include "rewrite/attention/nan_rows.hpp"
#include "rewrite/attention/online_softmax.hpp"
#include "rewrite/attention/peel_sinks.hpp"
#include "rewrite/check_frozen_inputs.hpp"
#include "rewrite/check_types.hpp"
#include "rewrite/narrow_updates.hpp"
#include "rewrite/products/bf16_products.hpp"
#include "rewrite/products/few_filters.hpp"
#include "rewrite/products/integer_products.hpp"
#include "rewrite/products/winograd.hpp"
#include "rewrite/select_ranks.hpp"
#include "rewrite/split_concats.hpp"
#include "rewrite/types/legalize.hpp"
#include "rewrite/wide_scatters.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/cascades.hpp"
#include "schedule/narrow_groups.hpp"
#include "schedule/phases/parallel_scatter.hpp"
#include "schedule/phases/split.hpp"
#include "schedule/short_axes.hpp"
#include "schedule/stream_chains.hpp"
#include "schedule/unroll_windows.hpp"
#include "schedule/variance_as_sums.hpp"
#include "schedule/words/integer_blocks.hpp"
#include "schedule/words/pack_words.hpp"

namespace frit::impl {
namespace {

void name_kernels(std::span<Schedule> schedules, const CompileOptions& options) {
  int folds = 0;
  int launches = 0;
  for (Schedule& schedule : schedules) {
    for (ScheduledKernel& kernel : schedule.kernels) {
      kernel.name =
          kernel.prepares ? fmt::format("fold{}", folds++) : fmt::format("kernel{}", launches++);
      const auto own = options.departures.find(kernel.name);
      kernel.departure = own == options.departures.end() ? options.departure : own->second;
    }
  }
}

void form_cascades(const Target& target, Schedule& whole) {
  std::vector<ScheduledKernel*> launched;
  std::vector<const schedule::BoundKernel*> kernels;
  for (ScheduledKernel& kernel : whole.kernels) {
    if (kernel.prepares) continue;
    launched.push_back(&kernel);
    kernels.push_back(&kernel.bound);
  }
  for (const auto& [position, buffer] : schedule::choose_rolling_buffers(
           kernels, whole.plan.buffers, target.tuning, target.float_lanes())) {
    for (ScheduledKernel* kernel : {launched[position], launched[position + 1]}) {
      kernel->buffers[kernel->bound.find(buffer)].rolls = true;
    }
  }
}

}  // namespace

std::vector<std::string> op_names(const Graph& graph, const fusion::Group& group) {
  std::vector<std::string> names;
  for (const NodeId id : group.members) {
    const bool is_plumbing = graph[id].is<prim::View>() && graph.label(id).empty();
    if (!is_plumbing && (names.empty() || names.back() != graph.name_of(id))) {
      names.emplace_back(graph.name_of(id));
    }
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

ScheduledProgram schedule_program(const Graph& source, const CompileOptions& options) {
  std::ignore = fusion_device(source);  // Refuses mixed devices.
  check_frozen_inputs(source, options.frozen_inputs);
  ScheduledProgram program{split_at_control(source, options.frozen_inputs)};
  for (Piece& piece : program.pieces) {
    CompileOptions of_piece = options;
    of_piece.frozen_inputs = piece.frozen_inputs;
    piece.graph = prepare(piece.graph, of_piece);
    program.schedules.push_back(make_schedule(piece.graph, of_piece));
  }
  name_kernels(program.schedules, options);
  return program;
}

Graph prepare(const Graph& source, const CompileOptions& options) {
  check_types(source, options.target);
  Graph graph = legalize_types(source);
  graph = widen_scatters(std::move(graph), options.target);
  graph = narrow_updates(std::move(graph));
  graph = choose_accumulators(std::move(graph), options.modes.accumulation);
  graph = select_ranks(std::move(graph));
  if (options.fuse) {
    graph = peel_sinks(find_nans_by_row(std::move(graph)));
    graph = make_softmax_online(std::move(graph), options.target.tuning, options.frozen_inputs);
  }
  graph = multiply_in_integers(std::move(graph), options.target, options.modes.accumulation,
                               options.frozen_inputs);
  graph = round_factors_to_bf16(std::move(graph), options.target, options.modes.fpmath,
                                options.frozen_inputs);
  graph = make_taps_filters(std::move(graph), options.target);
  graph = convolve_by_winograd(std::move(graph), options.target, options.modes.fpmath,
                               options.frozen_inputs);
  return split_concats(std::move(graph));
}

Schedule make_schedule(const Graph& graph, const CompileOptions& options) {
  const Target& target = options.target;
  Schedule result{fusion::sweep(graph, target.tuning, options.fuse, options.frozen_inputs)};
  if (options.fuse) fusion::merge_groups(graph, target.tuning, result.plan);
  fusion::place_updates(graph, result.plan);
  fusion::choose_layouts(graph, result.plan);
  fusion::align_factors(graph, target.tuning, result.plan);

  for (size_t group = 0; group < result.plan.groups.size(); ++group) {
    GroupSchedule kernels(graph, options, result, group);
    kernels.replace_each(schedule::parallelize_scatter, target, options.modes);
    kernels.change_each(schedule::arrange_axes);
    kernels.change_each(schedule::stream_chains);
    kernels.separate_chains_that_cannot_run();
    kernels.replace_each(separate_library_products, target.tuning);
    kernels.change_each(schedule::note_widened_variances);
    kernels.replace_each(schedule::split_into_phases, target.tuning);
    kernels.change_each(schedule::write_variance_as_sums, target.tuning.l2_bytes);
    kernels.change_each(schedule::unroll_windows);
    kernels.change_each(schedule::sum_blocks_in_integers, target, options.modes.accumulation);
    kernels.change_each(schedule::pack_words, target);
    kernels.change_each(schedule::merge_narrow_groups, target);
    kernels.change_each(schedule::merge_short_axis, target.float_lanes());
    kernels.change_each(schedule::unroll_short_axes, target.float_lanes());
    std::move(kernels).finish();
  }
  if (options.fuse) form_cascades(target, result);
  return result;
}

LoweringJob job_of(const ScheduledKernel& kernel, const CompileOptions& options) {
  return {kernel.bound.kernel, options.target, kernel.buffers, options.modes.fpmath,
          kernel.departure};
}

PlannedKernel lower_kernel(const LoweringJob& job) {
  KernelPlan plan = choose_plan(job);
  Lowered lowered = lower(job, plan);
  for (Packing& packing : lowered.packings) schedule::arrange_axes(packing.kernel);
  return {std::move(plan), std::move(lowered)};
}

}  // namespace frit::impl
