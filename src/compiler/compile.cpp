#include "compiler/compile.hpp"

#include <set>

#include "codegen/codegen.hpp"
#include "compiler/launches.hpp"
#include "compiler/pipeline.hpp"

namespace frit::impl {
namespace {

/// Kernels do not check their arithmetic, so a run checks the counts that the verifier could not.
void require_bounded_counts(const Graph& graph, Signature& signature) {
  constexpr int64_t kMost = int64_t{1} << kMaxElementsLog2;
  const std::vector<bool> live = graph.live_nodes();
  std::set<Shape> shapes;
  std::set<Expr> counts;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Shape& shape = graph[id].type.shape;
    if (!live[id] || !shapes.insert(shape).second) continue;
    const Expr count = element_count(shape);
    if (count.bounds().max <= kMost || !counts.insert(count).second) continue;
    signature.requirements.push_back(
        {kMost - count,
         fmt::format("{}: the shape {} is too large: a value has at most 2^{} elements",
                     graph.name_of(id), shape, kMaxElementsLog2)});
  }
}

}  // namespace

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
  require_bounded_counts(graph, signature);
  return signature;
}

Program compile(const Graph& source, const CompileOptions& options) {
  const Graph graph = prepare(source, options);
  Program program{options.target, signature_of(source)};
  program.frozen_inputs = options.frozen_inputs;
  add_launches(graph, make_schedule(graph, options), options, program);
  return program;
}

std::string emit_listing(const Graph& graph, const CompileOptions& options, Listing listing) {
  const Schedule schedule = make_schedule(prepare(graph, options), options);
  std::vector<lane::Function> functions;
  functions.reserve(schedule.kernels.size());  // `named` points into it.
  std::vector<NamedFunction> named;
  std::string text;
  for (const ScheduledKernel& kernel : schedule.kernels) {
    auto [plan, lowered] = lower_kernel(kernel.bound.kernel, kernel.buffers, options);
    text += fmt::format("tile {0} {{\n{1}}}\n\nplan {0} {{\n{2}}}\n\nlane {0} {{\n{3}}}\n\n",
                        kernel.name, kernel.bound.kernel, describe(plan), lowered.function);
    functions.push_back(std::move(lowered.function));
    named.push_back({kernel.name, &functions.back()});
  }
  if (listing == Listing::Llvm) return generate_llvm_text(named, options.target);
  return listing == Listing::Assembly ? generate_assembly(named, options.target) : text;
}

}  // namespace frit::impl
