#include "executables.hpp"

#include <nanobind/stl/vector.h>

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "contents.hpp"
#include "graphs.hpp"
#include "streams.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

/// The names last as long as the keys of `sizes`.
std::vector<named_size> to_named(const nb::dict& sizes) {
  std::vector<named_size> named;
  for (const auto& [name, size] : sizes) {
    std::ignore = nb::cast<std::string>(name);  // It refuses a null character.
    int64_t value = 0;
    if (!nb::try_cast(size, value)) throw nb::type_error("a size must be an integer of 64 bits");
    named.push_back({nb::cast<const char*>(name), value});
  }
  return named;
}

/// Each None becomes an empty handle.
tensor to_handle(nb::handle given) {
  return given.is_none() ? tensor() : nb::cast<const Tensor&>(given).handle;
}

std::vector<tensor> to_handles(const nb::tuple& given) {
  std::vector<tensor> handles;
  for (const nb::handle item : given) handles.push_back(to_handle(item));
  return handles;
}

/// Of an executable or a state.
template <class Runner>
nb::tuple submit(const Runner& self, const Stream& target, const nb::tuple& inputs,
                 const nb::tuple& outputs, const nb::dict& sizes, const nb::tuple& after,
                 const nb::object& workspace) {
  const std::vector<tensor> given = to_handles(inputs);
  run_options options{
      .outputs = to_handles(outputs), .sizes = to_named(sizes), .workspace = to_handle(workspace)};
  for (const nb::handle earlier : after) {
    options.after.push_back(nb::cast<const Event&>(earlier).get());
  }
  nb::object held = nb::make_tuple(nb::find(target), inputs, outputs, workspace);
  submission run = [&] {
    const InterruptibleCall released;  // It may compile a variant, or loop for ever.
    return self.submit(target.queue, given, options);
  }();
  const nb::object done =
      nb::cast(new Event(std::move(run.done), std::move(held)), nb::rv_policy::take_ownership);
  nb::list results;
  for (tensor& output : run.outputs) results.append(Tensor{std::move(output)});
  return nb::make_tuple(results, done);
}

executable variant_for(const executable& self, const Stream& target, const nb::tuple& inputs,
                       const nb::dict& sizes) {
  const std::vector<tensor> given = to_handles(inputs);
  const std::vector<named_size> named = to_named(sizes);
  const InterruptibleCall released;
  return self.variant(target.queue, given, named);
}

executable with_inputs(const executable& self, const std::vector<std::string>& names,
                       const nb::tuple& examples) {
  const std::vector<tensor> given = to_handles(examples);
  const InterruptibleCall released;
  return self.with_inputs(names, given);
}

executable compile_onnx(const engine& owner, const onnx_model& model, const nb::tuple& examples,
                        const compile_options& options) {
  const std::vector<tensor> given = to_handles(examples);
  const InterruptibleCall released;
  return model.compile(owner, given, options);
}

/// Compiles the graph of a saved executable with its own options, but the sizes, the outputs and
/// the tuning of `chosen`.
executable recompile(const engine& owner, std::pair<graph, compile_options> saved,
                     const compile_options& chosen) {
  auto& [source, options] = saved;
  options.outputs = chosen.outputs;
  options.tune = chosen.tune;
  options.tuning_seconds = chosen.tuning_seconds;
  options.target.clear();
  options.dims = chosen.dims;
  options.hints = chosen.hints;
  options.size_classes = chosen.size_classes;
  return {owner, source, options};
}

nb::list describe(std::span<const frit_parameter_t> parameters) {
  nb::list described;
  for (const auto& [name, type, rank, shape, strides, updates, is_scalar] : parameters) {
    described.append(nb::make_tuple(
        name, static_cast<dtype>(type), to_tuple(std::vector<dim>(shape, shape + rank)),
        to_tuple(std::vector<dim>(strides, strides + rank)), updates, is_scalar != 0));
  }
  return described;
}

nb::list symbol_names(const executable& self) {
  nb::list names;
  for (const frit_symbol_t& symbol : self.symbols()) names.append(symbol.name);
  return names;
}

void bind_states(nb::module_& module) {
  nb::class_<state>(module, "State")
      .def("__init__", [](state* self, const executable& model,
                          const nb::dict& sizes) { new (self) state(model, to_named(sizes)); })
      .def_prop_ro("inputs", [](const state& self) { return describe(self.inputs()); })
      .def_prop_ro("outputs", [](const state& self) { return describe(self.outputs()); })
      .def_prop_ro("names", &state::names)
      .def("submit", &submit<state>, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def(
          "copy", [](const state& self, const Stream& target) { return self.copy(target.queue); },
          Interruptible())
      .def(
          "read",
          [](const state& self, const Stream& target, const std::string& name) {
            return Tensor{self.read(target.queue, name)};
          },
          Interruptible())
      .def(
          "set",
          [](const state& self, const Stream& target, const std::string& name,
             const Tensor& elements) { self.set(target.queue, name, elements.handle); },
          Interruptible())
      .def("reset", [](const state& self) { self.reset(); }, Interruptible());
}

}  // namespace

void bind_executables(nb::module_& module) {
  bind_states(module);
  module.attr("SAVED_MAGIC") = nb::bytes(FRIT_SAVED_MAGIC);
  nb::class_<executable>(module, "Executable")
      .def("__init__",
           [](executable* self, const engine& owner, const graph& source,
              const compile_options& options) {
             const InterruptibleCall released;
             new (self) executable(owner, source, options);
           })
      .def_static("load", &load_executable, Interruptible())
      .def_static("compile_file", &executable::compile_file, Interruptible())
      .def_static(
          "recompile",
          [](const engine& owner, const std::string& path, const compile_options& chosen) {
            return recompile(owner, load_saved_graph(path), chosen);
          },
          Interruptible())
      .def_static(
          "load_memory",
          [](const engine& owner, const Contents& contents) {
            return load_executable_memory(owner, view_of(contents));
          },
          Interruptible())
      .def_static(
          "compile_memory",
          [](const engine& owner, const Contents& contents, const compile_options& options) {
            return executable::compile_memory(owner, view_of(contents), options);
          },
          Interruptible())
      .def_static(
          "recompile_memory",
          [](const engine& owner, const Contents& contents, const compile_options& chosen) {
            return recompile(owner, load_saved_graph_memory(view_of(contents)), chosen);
          },
          Interruptible())
      .def_prop_ro("metadata",
                   [](const executable& self) { return metadata_to_dict(self.metadata()); })
      .def_static("compile_onnx", &compile_onnx)
      .def_static("save", &save_executable, Interruptible())
      .def_prop_ro("kernel_count", &executable::kernel_count)
      .def_prop_ro("held_bytes", &executable::held_bytes)
      .def_prop_ro("symbols", &symbol_names)
      .def_prop_ro("inputs", [](const executable& self) { return describe(self.inputs()); })
      .def_prop_ro("outputs", [](const executable& self) { return describe(self.outputs()); })
      .def_prop_ro("optional_inputs", &executable::optional_inputs)
      .def("with_inputs", &with_inputs)
      .def("variant", &variant_for)
      .def("submit", &submit<executable>, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("workspace_size", [](const executable& self, const Stream& target,
                                const nb::tuple& inputs, const nb::dict& sizes) {
        return variant_for(self, target, inputs, sizes)
            .workspace_size(target.queue, to_handles(inputs), to_named(sizes));
      });
}

}  // namespace frit::python
