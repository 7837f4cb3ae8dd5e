#include "compiler/compile.hpp"

#include <unordered_map>

#include "codegen/codegen.hpp"
#include "compiler/pipeline.hpp"
#include "support/parallel.hpp"

namespace frit::impl {
namespace {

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
  return signature;
}

/// Gives the program the constants and temporaries that its launches use, as they come up.
class BufferTable {
 public:
  BufferTable(const Graph& graph, const fusion::Plan& plan, Program& program)
      : graph_(graph), plan_(plan), program_(program) {}

  BufferRef find(fusion::BufferId id) {
    const auto [entry, is_new] = refs_.try_emplace(id);
    if (is_new) entry->second = add(plan_.buffers[id]);
    return entry->second;
  }

 private:
  BufferRef add(const fusion::Buffer& buffer) {
    using Kind = fusion::Buffer::Kind;
    if (buffer.kind == Kind::Input) return {BufferRef::Kind::Input, buffer.position};
    if (buffer.kind == Kind::Output) return {BufferRef::Kind::Output, buffer.position};
    if (buffer.kind == Kind::Constant) {
      program_.constants.push_back(std::get<prim::Constant>(graph_[buffer.node].primitive).data);
      return {BufferRef::Kind::Constant, static_cast<int>(program_.constants.size()) - 1};
    }
    program_.temporaries.push_back(
        ceil_div(element_count(buffer.type.shape) * bit_width(buffer.type.dtype), 8));
    return {BufferRef::Kind::Temporary, static_cast<int>(program_.temporaries.size()) - 1};
  }

  const Graph& graph_;
  const fusion::Plan& plan_;
  Program& program_;
  std::unordered_map<fusion::BufferId, BufferRef> refs_;
};

std::vector<IndexCheck> checks_of(const Graph& graph, const schedule::BoundKernel& bound) {
  std::vector<IndexCheck> checks;
  for (const auto& [node, axis] : bound.checks) {
    const Shape& indexed = graph[graph[node].operands.front()].type.shape;
    checks.push_back({std::string(graph.name_of(node)), axis, indexed[axis]});
  }
  return checks;
}

}  // namespace

Program compile(const Graph& source, const CompileOptions& options) {
  const Graph graph = prepare(source, options);
  const Schedule schedule = make_schedule(graph, options.fuse);
  Program program{options.target, signature_of(source)};
  BufferTable buffers(graph, schedule.plan, program);

  // Equal kernels are compiled once.
  std::vector<lane::Function> functions;
  std::unordered_map<std::string, int> numbers_by_text;
  for (const ScheduledKernel& kernel : schedule.kernels) {
    simd::Lowered lowered = lower_kernel(kernel, options.target);
    const auto [entry, is_new] =
        numbers_by_text.try_emplace(to_string(lowered.function), std::ssize(functions));
    if (is_new) functions.push_back(std::move(lowered.function));
    Launch launch{.name = kernel.name,
                  .kernel = entry->second,
                  .tasks = lowered.tasks,
                  .elements = lowered.elements,
                  .cost_per_element = lowered.nanoseconds_per_element,
                  .scratch_bytes = lowered.scratch_bytes,
                  .checks = checks_of(graph, kernel.bound)};
    for (const fusion::BufferId id : kernel.bound.buffers) {
      launch.buffers.push_back(buffers.find(id));
    }
    program.launches.push_back(std::move(launch));
  }
  program.kernels.resize(functions.size());
  parallel_for(functions.size(), [&](size_t number) {
    program.kernels[number] = generate_code(functions[number], options.target);
  });
  return program;
}

std::string emit_listing(const Graph& graph, const CompileOptions& options, Listing listing) {
  const Schedule schedule = make_schedule(prepare(graph, options), options.fuse);
  std::vector<lane::Function> functions;
  functions.reserve(schedule.kernels.size());  // `named` points into it.
  std::vector<NamedFunction> named;
  std::string text;
  for (const ScheduledKernel& kernel : schedule.kernels) {
    simd::Lowered lowered = lower_kernel(kernel, options.target);
    text += fmt::format("tile {0} {{\n{1}}}\n\nplan {0} {{\n{2}}}\n\nlane {0} {{\n{3}}}\n\n",
                        kernel.name, kernel.bound.kernel, lowered.choices, lowered.function);
    functions.push_back(std::move(lowered.function));
    named.push_back({kernel.name, &functions.back()});
  }
  if (listing == Listing::Llvm) return generate_llvm_text(named, options.target);
  return listing == Listing::Assembly ? generate_assembly(named, options.target) : text;
}

}  // namespace frit::impl
