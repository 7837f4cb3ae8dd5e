#include "compiler/compile.hpp"

#include <algorithm>

#include "codegen/codegen.hpp"
#include "compiler/launches.hpp"
#include "compiler/pieces.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/ties.hpp"

namespace frit::impl {

Signature signature_of(const Graph& graph) {
  Signature signature{{graph.sizes().begin(), graph.sizes().end()},
                      {graph.requirements().begin(), graph.requirements().end()}};
  for (const GraphInput& input : graph.inputs()) {
    const TensorType& type = graph[input.node].type;
    signature.inputs.push_back(
        {input.name, type.dtype, type.shape, input.strides, std::nullopt, input.is_scalar});
  }
  for (const GraphOutput& output : graph.outputs()) {
    const TensorType& type = graph[output.node].type;
    signature.outputs.push_back(
        {output.name, type.dtype, type.shape, output.strides, output.reuses});
  }
  for (int slot = 0; slot < std::ssize(graph.sizes()); ++slot) {
    if (graph.scopes().definer_of(slot)) signature.computed_sizes.push_back(slot);
  }
  // With control, the steps check the counts of each piece.
  if (!graph.scopes().has_control()) {
    std::ranges::move(bounded_counts(graph), std::back_inserter(signature.requirements));
  }
  return signature;
}

Program compile(const Graph& source, const CompileOptions& options) {
  TiedGraph tied = apply_ties(source, options);
  ScheduledProgram scheduled = schedule_program(tied.graph, options);
  Program program{.target = options.target,
                  .signature = std::move(tied.signature),
                  .steps = std::move(scheduled.steps),
                  .variable_count = scheduled.variable_count,
                  .frozen_inputs = options.frozen_inputs};
  add_launches(scheduled.pieces, scheduled.schedules, options, program);
  return program;
}

std::string emit_listing(const Graph& graph, const CompileOptions& options, Listing listing) {
  std::vector<ScheduledKernel> kernels;
  for (Schedule& schedule : schedule_program(apply_ties(graph, options).graph, options).schedules) {
    std::ranges::move(schedule.kernels, std::back_inserter(kernels));
  }
  std::vector<lane::Function> functions;
  functions.reserve(kernels.size());  // `named` points into it.
  std::vector<NamedFunction> named;
  std::string text;
  for (const ScheduledKernel& kernel : kernels) {
    auto [plan, lowered] = lower_kernel(job_of(kernel, options));
    text += fmt::format("tile {0} {{\n{1}}}\n\nplan {0} {{\n{2}}}\n\nlane {0} {{\n{3}}}\n\n",
                        kernel.name, kernel.bound.kernel, describe(plan), lowered.function);
    functions.push_back(std::move(lowered.function));
    named.push_back({kernel.name, &functions.back()});
  }
  if (listing == Listing::Llvm) return generate_llvm_text(named, options.target);
  return listing == Listing::Assembly ? generate_assembly(named, options.target) : text;
}

}  // namespace frit::impl
