#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "compiler/pipeline.hpp"

namespace frit::impl {

/// The kernels of one group, on their way through the passes of `src/schedule`. It starts with one.
class GroupSchedule {
 public:
  GroupSchedule(const Graph& graph, const CompileOptions& options, Schedule& whole, size_t group);

  /// Calls `pass(kernel, settings...)`.
  template <class Pass, class... Settings>
  void change_each(const Pass& pass, const Settings&... settings) {
    for (schedule::BoundKernel& bound : kernels_) pass(bound.kernel, settings...);
  }

  /// Puts the phases that `pass(kernel, settings..., add_temporary)` gives in each kernel's place.
  template <class Pass, class... Settings>
  void replace_each(const Pass& pass, const Settings&... settings) {
    for (schedule::BoundKernel& bound : std::exchange(kernels_, {})) {
      std::ranges::move(pass(std::move(bound), settings..., add_temporary_),
                        std::back_inserter(kernels_));
    }
  }

  /// Gives each stage a kernel of its own where the target's lowering has no form for a chain.
  void separate_chains_that_cannot_run();

  /// Verifies the kernels, and adds them to the schedule.
  void finish() &&;

 private:
  [[nodiscard]] std::vector<BufferTraits> traits_of(const schedule::BoundKernel& bound) const;

  const Graph& graph_;
  const CompileOptions& options_;
  Schedule& whole_;
  size_t group_;
  schedule::AddTemporary add_temporary_;
  std::vector<schedule::BoundKernel> kernels_;
};

}  // namespace frit::impl
