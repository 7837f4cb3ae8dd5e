#include "compiler/pipeline.hpp"

#include <algorithm>
#include <tuple>

#include "compiler/buffer_traits.hpp"
#include "fusion/in_place.hpp"
#include "fusion/layouts.hpp"
#include "fusion/merge.hpp"
#include "fusion/sweep.hpp"
#include "graph/inspect.hpp"
#include "lower/simd/lower.hpp"
#include "lower/simt/emit/forms.hpp"
#include "lower/simt/lower.hpp"
#include "rewrite/accumulators.hpp"
#include "rewrite/check_types.hpp"
#include "rewrite/narrow_updates.hpp"
#include "rewrite/split_concats.hpp"
#include "rewrite/types/legalize.hpp"
#include "rewrite/wide_scatters.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/pair_products.hpp"
#include "schedule/parallel_scatter.hpp"
#include "schedule/short_axes.hpp"
#include "schedule/split_reduction.hpp"
#include "schedule/stream_products.hpp"
#include "schedule/stream_softmax.hpp"
#include "schedule/unroll_windows.hpp"
#include "schedule/variance_as_sums.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

fusion::Plan plan_fusion(const Graph& graph, const CompileOptions& options,
                         std::span<const NodeId> apart) {
  fusion::Plan plan = fusion::sweep(graph, options.fuse, options.frozen_inputs, apart);
  if (options.fuse) fusion::merge_groups(graph, plan);
  fusion::place_updates(graph, plan);
  fusion::choose_layouts(graph, plan);
  return plan;
}

void reshape_stages(tile::Kernel& kernel, const fusion::Group& group,
                    const CompileOptions& options) {
  if (group.recomputes && !options.target.gpu) return schedule::stream_products(kernel);
  if (group.attends) return schedule::stream_softmax(kernel);
  schedule::unroll_windows(kernel);
  if (group.contractions == 0) return;
  const bool may_narrow = permits_narrowing(options.modes.fpmath, NarrowFormat::BF16);
  schedule::pair_products(kernel, {.int16 = options.target.has_int16_dot,
                                   .bf16 = options.target.has_bf16_dot && may_narrow});
}

/// Turns the groups of a plan into kernels.
class Scheduler {
 public:
  Scheduler(const Graph& graph, const CompileOptions& options, std::span<const NodeId> apart)
      : graph_(graph), options_(options), result_{plan_fusion(graph, options, apart)} {
    for (size_t number = 0; number < result_.plan.groups.size(); ++number) add_kernels(number);
  }

  /// The contractions of attentions that the GPU's lowering has no tiles for.
  [[nodiscard]] const std::vector<NodeId>& untiled() const { return untiled_; }
  [[nodiscard]] Schedule finish() && { return std::move(result_); }

 private:
  void add_kernels(size_t number) {
    poll_interrupt();
    const fusion::Group& group = result_.plan.groups[number];
    schedule::BoundKernel whole = schedule::build_kernel(graph_, result_.plan, group);
    for (schedule::BoundKernel& bound : options_.target.gpu ? for_gpu(group, std::move(whole))
                                                            : for_cpu(group, std::move(whole))) {
      tile::verify(bound.kernel);
      std::string name = group.prepares ? fmt::format("fold{}", result_.kernels.size() - launches_)
                                        : fmt::format("kernel{}", launches_++);
      std::vector<BufferTraits> buffers = traits_of(group, bound);
      result_.kernels.push_back(
          {std::move(name), number, std::move(bound), group.prepares, std::move(buffers)});
    }
  }

  std::vector<schedule::BoundKernel> for_cpu(const fusion::Group& group,
                                             schedule::BoundKernel whole) {
    schedule::arrange_axes(whole.kernel);
    std::vector<schedule::BoundKernel> phases;
    if (group.split) {
      phases = schedule::split_for_cpus(whole, temporaries());
    } else {
      schedule::write_variance_as_sums(whole.kernel, options_.target.tuning.l2_bytes);
      reshape_stages(whole.kernel, group, options_);
      phases.push_back(std::move(whole));
    }
    const int lanes = options_.target.vector_bytes / static_cast<int>(sizeof(float));
    for (schedule::BoundKernel& phase : phases) {
      schedule::merge_short_axis(phase.kernel, lanes);
      schedule::unroll_short_axes(phase.kernel, lanes);
    }
    return phases;
  }

  std::vector<schedule::BoundKernel> for_gpu(const fusion::Group& group,
                                             schedule::BoundKernel whole) {
    std::vector<schedule::BoundKernel> phases =
        schedule::parallelize_scatter(std::move(whole), temporaries());
    for (schedule::BoundKernel& phase : phases) schedule::arrange_axes(phase.kernel);
    schedule::BoundKernel& first = phases.front();
    add_sort_workspace(first);
    if (group.stages.empty()) return phases;
    reshape_stages(first.kernel, group, options_);
    const bool can_split = schedule::can_split(first.kernel);
    if (!can_split && !group.attends) return phases;

    const std::vector<BufferTraits> buffers = traits_of(group, first);
    const simt::Outlook outlook =
        simt::outlook({first.kernel, options_.target, buffers, options_.modes.fpmath});
    if (group.attends && !outlook.is_tiled_attention) {
      for (const auto& [id, stage] : group.stages) untiled_.push_back(id);
    }
    if (!can_split || outlook.chunks <= 1) return phases;
    return schedule::split_reduction(first, outlook.chunks, temporaries());
  }

  void add_sort_workspace(schedule::BoundKernel& bound) {
    const std::optional<tile::ValueId> root = tile::find_ordered(bound.kernel);
    if (!root || !bound.kernel[*root].is<inst::Sort>()) return;
    const Expr words = simt::sort_workspace(bound.kernel, *root);
    bound.kernel.values[*root].as<inst::Sort>().workspace =
        bound.number_of(temporaries()(DType::I64, words));
  }

  [[nodiscard]] std::vector<BufferTraits> traits_of(const fusion::Group& group,
                                                    const schedule::BoundKernel& bound) const {
    return buffer_traits(graph_, result_.plan, group, bound, options_.target);
  }

  schedule::AddTemporary temporaries() {
    return [&buffers = result_.plan.buffers](DType type, const Expr& count) {
      buffers.push_back({.type = {type, {count}}, .strides = {1}});
      return static_cast<fusion::BufferId>(buffers.size()) - 1;
    };
  }

  const Graph& graph_;
  const CompileOptions& options_;
  Schedule result_;
  int launches_ = 0;
  std::vector<NodeId> untiled_;
};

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
  Graph graph = narrow_updates(widen_scatters(legalize_types(source)));
  return split_concats(choose_accumulators(std::move(graph), options.modes.accumulation));
}

Schedule make_schedule(const Graph& graph, const CompileOptions& options) {
  Scheduler first(graph, options, {});
  // Without tiles, each result of an attention would compute all its scores again.
  if (!first.untiled().empty()) return Scheduler(graph, options, first.untiled()).finish();
  return std::move(first).finish();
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
