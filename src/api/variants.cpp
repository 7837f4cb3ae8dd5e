// Executables with variants, and those that take a model's optional inputs.
#include "api/variants.hpp"

#include <algorithm>

#include "api/boundary.hpp"
#include "api/compile.hpp"
#include "api/devices.hpp"
#include "api/host_copy.hpp"
#include "api/onnx.hpp"
#include "api/run.hpp"
#include "api/tensors.hpp"
#include "compiler/code_memo.hpp"
#include "compiler/variants.hpp"
#include "graph/inspect.hpp"

namespace frit::impl::api {
namespace {

Program compile_for(Device& device, Graph graph, const frit_options& options,
                    const std::shared_ptr<CodeMemo>& memo) {
  const std::string_view wanted = fusion_device(graph);
  require(wanted.empty() || wanted == memory_name(device), Status::InvalidArguments,
          "the graph's inputs are on {}, but the engine is {}", wanted, device.name());
  CompileOptions chosen = to_options(&options, graph, device.target());
  chosen.memo = memo;
  return compile_and_tune(std::move(graph), std::move(chosen), options, device);
}

Variants::Recipe recipe_for(std::shared_ptr<const GraphSource> source, Device& device,
                            const frit_options* options) {
  const frit_options given = options == nullptr ? frit_options() : *options;
  Variants::Recipe recipe{
      .source = std::move(source),
      .choices = given.choices,
      .has_size_classes = given.has_size_classes,
      .compile = [&device, given, memo = std::make_shared<CodeMemo>()](
                     Graph graph) { return compile_for(device, std::move(graph), given, memo); },
      .device = &device};
  // In the order that `to_options` lists them.
  for (const auto& [name, tensor] : given.frozen) recipe.frozen.push_back(tensor);
  return recipe;
}

/// An executable that has no use for its variants lets go of them, and so of their source.
std::unique_ptr<frit_executable> new_executable(const std::shared_ptr<const Variants>& variants) {
  auto handle = std::make_unique<frit_executable>(variants->first());
  handle->choices = variants->choices();
  const Program& program = handle->executable.program();
  for (auto tensor = variants->frozen().begin(); const int position : program.frozen_inputs) {
    handle->frozen.emplace(program.signature.inputs[position].name,
                           frit_tensor{*tensor++, /*is_constant=*/true});
  }
  if (variants->has_choice()) handle->selector = variants.get();
  if (variants->has_choice() || !variants->source().optional_inputs().empty()) {
    handle->variants = variants;
    handle->optional_inputs = variants->source().optional_inputs();
  }
  return handle;
}

/// Gives `use(call)` for the call with these inputs, which have been written.
template <class Use>
auto with_example(const frit_tensor_t* examples, int count, const Use& use) {
  const TensorRefs inputs = tensors_argument(examples, count, "examples");
  const Call::Reader read = dense_bytes;
  return use(Call{.inputs = inputs, .read = &read});
}

bool is_as_imported(const frit_graph& handle) {
  return handle.origin != nullptr && handle.imported_extent == extent_of(handle.graph);
}

}  // namespace

Graph chosen_graph(const frit_graph& handle, const GraphChoices& choices) {
  if (choices.empty()) return handle.graph;
  // A model may take another form once it knows a size.
  if (is_as_imported(handle)) return handle.origin->graph_for({}, choices);
  return specialize(handle.graph, choices);
}

std::shared_ptr<const GraphSource> source_of(const frit_graph& handle) {
  if (is_as_imported(handle)) return handle.origin;
  return std::make_shared<SingleGraph>([graph = handle.graph] { return graph; });
}

std::unique_ptr<frit_executable> compile_with_variants(Graph base,
                                                       std::shared_ptr<const GraphSource> source,
                                                       Device& device,
                                                       const frit_options* options) {
  return new_executable(
      std::make_shared<Variants>(recipe_for(std::move(source), device, options), std::move(base)));
}

std::unique_ptr<frit_executable> with_variants(std::shared_ptr<const Executable> base,
                                               std::shared_ptr<const GraphSource> source,
                                               const frit_options* options) {
  Variants::Recipe recipe = recipe_for(std::move(source), base->device(), options);
  return new_executable(std::make_shared<Variants>(std::move(recipe), std::move(base)));
}

std::unique_ptr<frit_executable> with_optional_inputs(const frit_executable& executable,
                                                      const std::vector<std::string>& names,
                                                      std::span<const frit_tensor_t> examples) {
  require(!executable.optional_inputs.empty(), Status::InvalidArguments,
          "the executable has no optional inputs");
  auto opened = new_executable(with_example(
      examples.data(), static_cast<int>(examples.size()),
      [&](const Call& call) { return executable.variants->with_inputs(names, call); }));
  opened->metadata = executable.metadata;
  return opened;
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_executable_compile_onnx(frit_executable_t* executable, frit_engine_t engine,
                                           frit_onnx_model_t model, int example_count,
                                           const frit_tensor_t* examples, frit_options_t options) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    const Variants::Recipe recipe =
        recipe_for(source_of(argument(model, "model")), argument(engine, "engine").device, options);
    const auto variants = with_example(examples, example_count, [&](const Call& call) {
      return std::make_shared<Variants>(recipe, call);
    });
    result = with_metadata(new_executable(variants), model->proto->metadata);
  });
}

frit_status_t frit_executable_get_optional_input(frit_executable_t executable, int position,
                                                 const char** name) {
  return guard([&] {
    const std::span<const std::string> names = argument(executable, "executable").optional_inputs;
    const bool exists = position >= 0 && position < std::ssize(names);
    argument(name, "name") = exists ? names[position].c_str() : nullptr;
  });
}

frit_status_t frit_executable_with_inputs(frit_executable_t* opened, frit_executable_t executable,
                                          int name_count, const char* const* names,
                                          int example_count, const frit_tensor_t* examples) {
  return guard([&] {
    frit_executable_t& result = argument(opened, "opened");
    result =
        with_optional_inputs(argument(executable, "executable"), names_argument(names, name_count),
                             array_argument(examples, example_count, "examples"))
            .release();
  });
}
