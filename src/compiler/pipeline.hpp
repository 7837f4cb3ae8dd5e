// From a graph to the lane IR. The one place that lists the passes.
#pragma once

#include <string>
#include <vector>

#include "compiler/compile.hpp"
#include "compiler/split.hpp"
#include "fusion/plan.hpp"
#include "lower/lower.hpp"
#include "schedule/build_kernel.hpp"

namespace frit::impl {

struct ScheduledKernel {
  std::string name;  ///< An identifier, made of no user's text. `schedule_program` gives it.
  size_t group = 0;  ///< In the plan.
  schedule::BoundKernel bound;
  bool prepares = false;  ///< It runs only once, before all runs.
  std::vector<BufferTraits> buffers;
  Departure departure{};  ///< `schedule_program` gives it too.
};

struct Schedule {
  fusion::Plan plan;
  std::vector<ScheduledKernel> kernels;  ///< In launch order.
};

/// The user's names for the ops of `group`, in order.
[[nodiscard]] std::vector<std::string> op_names(const Graph& graph, const fusion::Group& group);

/// The graph of each piece has been prepared.
struct ScheduledProgram : SplitGraph {
  std::vector<Schedule> schedules;  ///< By piece.
};

/// All the passes up to the tile IR: it splits the graph, and takes each piece through `prepare`
/// and `make_schedule`.
[[nodiscard]] ScheduledProgram schedule_program(const Graph& source, const CompileOptions& options);

/// The passes from a graph without control to a graph. The result's inputs and outputs are the same
/// memory, though it may see them with other types and shapes.
[[nodiscard]] Graph prepare(const Graph& source, const CompileOptions& options);

/// `graph` has been prepared.
[[nodiscard]] Schedule make_schedule(const Graph& graph, const CompileOptions& options);

struct PlannedKernel {
  KernelPlan plan;
  Lowered lowered;
};

/// The job borrows from both.
[[nodiscard]] LoweringJob job_of(const ScheduledKernel& kernel, const CompileOptions& options);
[[nodiscard]] PlannedKernel lower_kernel(const LoweringJob& job);

}  // namespace frit::impl
