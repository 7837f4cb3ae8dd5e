#include "compiler/group_schedule.hpp"

#include "compiler/buffer_traits.hpp"
#include "schedule/phases/separate_stages.hpp"
#include "support/interrupt.hpp"

namespace frit::impl {

using schedule::BoundKernel;

GroupSchedule::GroupSchedule(const Graph& graph, const CompileOptions& options, Schedule& whole,
                             size_t group)
    : graph_(graph),
      options_(options),
      whole_(whole),
      group_(group),
      add_temporary_([&buffers = whole.plan.buffers](DType type, const Expr& count) {
        buffers.push_back({.type = {type, {count}}, .strides = {1}});
        return static_cast<fusion::BufferId>(buffers.size()) - 1;
      }) {
  poll_interrupt();
  kernels_.push_back(schedule::build_kernel(graph, whole.plan, whole.plan.groups[group]));
}

void GroupSchedule::separate_chains_that_cannot_run() {
  replace_each([&](BoundKernel bound, const schedule::AddTemporary& add_temporary) {
    const bool can_run =
        !tile::has_chain(bound.kernel) ||
        runs_chain({bound.kernel, options_.target, traits_of(bound), options_.modes.fpmath});
    return can_run ? std::vector{std::move(bound)}
                   : schedule::separate_stages(std::move(bound), add_temporary);
  });
}

void GroupSchedule::finish() && {
  const bool prepares = whole_.plan.groups[group_].prepares;
  for (BoundKernel& bound : kernels_) {
    if (const std::optional<Expr> words = sort_workspace(bound.kernel, options_.target)) {
      const tile::ValueId sort = bound.kernel.find<inst::Sort>().value();
      bound.kernel.values[sort].as<inst::Sort>().workspace =
          bound.number_of(add_temporary_(DType::I64, *words));
    }
    tile::verify(bound.kernel);
    std::vector<BufferTraits> buffers = traits_of(bound);
    whole_.kernels.push_back({"", group_, std::move(bound), prepares, std::move(buffers)});
  }
}

std::vector<BufferTraits> GroupSchedule::traits_of(const BoundKernel& bound) const {
  return buffer_traits(graph_, whole_.plan, whole_.plan.groups[group_], bound, options_.target);
}

}  // namespace frit::impl
