#include "graphs.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contents.hpp"
#include "gil.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

using Dims = std::vector<dim>;

nb::object to_object(const dim& size) {
  return size.constant() ? nb::cast(*size.constant()) : nb::cast(to_string(size));
}

nb::tuple constant_shape(const value& x) {
  nb::list sizes;
  for (const dim& size : x.shape()) sizes.append(size.constant().value_or(-1));
  return nb::tuple(sizes);
}

std::optional<nb::tuple> strides_of(const value& x) {
  const std::optional<Dims> strides = x.strides();
  if (!strides) return std::nullopt;
  return to_tuple(*strides);
}

nb::dict to_dict(const std::vector<named_value>& ports) {
  nb::dict values;
  for (const named_value& port : ports) values[port.name.c_str()] = port.value;
  return values;
}

void bind_value(nb::module_& module) {
  nb::class_<value>(module, "Value")
      .def_prop_ro("dtype", &value::dtype)
      .def_prop_ro("shape", &constant_shape)
      .def_prop_ro("sizes", [](const value& self) { return to_tuple(self.shape()); })
      .def_prop_ro("strides", &strides_of)
      .def_prop_ro("numel", [](const value& self) { return to_object(self.numel()); })
      .def_prop_ro("device", &value::device)
      .def_prop_ro("device_type", &value::device_type)
      .def_prop_ro("is_complete", &value::is_complete)
      .def_prop_ro("is_scalar", &value::is_scalar)
      .def("get_int", &value::get_int)
      .def("get_float", &value::get_float)
      .def("get_as_float", &value::get_as_float)
      .def("same_device", &same_device)
      .def("same_dtype", &same_dtype)
      .def("same_sizes", &same_sizes)
      .def("same_strides", &same_strides)
      .def("same_tensor_type", &same_tensor_type)
      .def("print_sizes", &print_sizes)
      .def("print_strides", &print_strides)
      .def("print_tensor", &print_tensor)
      .def("print_scalar", &print_scalar)
      .def("print_value", &print_value);
}

void bind_graph(nb::module_& module) {
  nb::class_<graph>(module, "Graph")
      .def(nb::init<>())
      .def_static("parse",
                  [](const nb::bytes& text) {
                    const std::string_view view(text.c_str(), text.size());
                    const InterruptibleCall released;
                    return graph::parse(view);
                  })
      .def_static("load", &graph::load, Interruptible())
      .def(
          "symbol",
          [](graph& self, const std::string& name, int64_t min, int64_t max, int64_t hint,
             int64_t divisor) { self.symbol(name, {min, max, divisor, hint}); },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("divisor") = 1)
      .def(
          "input",
          [](graph& self, const std::string& name, dtype type, const Dims& shape,
             const Dims& strides,
             const std::string& device) { return self.input(name, type, shape, strides, device); },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("device") = "")
      .def("scalar_input", &graph::scalar_input)
      .def("scalar", &graph::scalar<int64_t>)
      .def("scalar", &graph::scalar<uint64_t>)
      .def("scalar", &graph::scalar<double>)
      .def("output", [](graph& self, const std::string& name, const value& result,
                        const Dims& strides) { self.output(name, result, strides); })
      .def("update", &graph::update)
      .def("apply",
           [](graph& self, const std::string& op, const std::vector<value>& operands,
              const std::vector<attribute>& attributes) {
             return self.apply(op, operands, attributes);
           })
      .def_prop_ro("metadata", [](const graph& self) { return metadata_to_dict(self.metadata()); })
      .def("set_metadata",
           [](graph& self, const std::string& key, const nb::bytes& text) {
             self.set_metadata(key, {text.c_str(), text.size()});
           })
      .def_static(
          "load_memory",
          [](const Contents& contents) { return graph::load_memory(view_of(contents)); },
          Interruptible())
      .def("set_label", &graph::set_label)
      .def_prop_ro("inputs", [](const graph& self) { return to_dict(self.inputs()); })
      .def_prop_ro("outputs", [](const graph& self) { return to_dict(self.outputs()); })
      .def_prop_ro("device", &graph::device)
      .def_prop_ro("device_type", &graph::device_type)
      .def(
          "explain",
          [](const graph& self, const compile_options& options) { return explain(self, options); },
          Interruptible())
      .def("__str__", &graph::print);
}

void bind_options(nb::module_& module) {
  nb::class_<compile_options>(module, "Options")
      .def("__init__",
           [](compile_options* self, const std::string& target, bool fusion,
              const std::string& fpmath, const std::string& accumulation) {
             new (self) compile_options{target, fusion, parse_fpmath_mode(fpmath),
                                        parse_accumulation_mode(accumulation)};
           })
      .def_rw("deterministic", &compile_options::deterministic)
      .def_rw("outputs", &compile_options::outputs)
      .def_rw("tune", &compile_options::tune)
      .def_rw("tuning_seconds", &compile_options::tuning_seconds)
      .def_rw("size_classes", &compile_options::size_classes)
      .def("fix", [](compile_options& self, const std::string& name,
                     int64_t size) { self.dims[name] = size; })
      .def("tie", [](compile_options& self, const std::string& output,
                     const std::string& input) { self.state[output] = input; })
      .def("hint", [](compile_options& self, const std::string& name,
                      int64_t size) { self.hints[name] = size; })
      .def(
          "freeze",
          [](compile_options& self, const std::string& name, const Tensor& weight) {
            self.frozen[name] = weight.handle;
          },
          nb::keep_alive<1, 3>());
  module.def("get_default_fpmath_mode", [] { return to_string(get_default_fpmath_mode()); });
  module.def("set_default_fpmath_mode",
             [](const std::string& name) { set_default_fpmath_mode(parse_fpmath_mode(name)); });
}

}  // namespace

nb::tuple to_tuple(std::span<const dim> dims) {
  nb::list items;
  for (const dim& size : dims) items.append(to_object(size));
  return nb::tuple(items);
}

void bind_graphs(nb::module_& module) {
  nb::class_<dim>(module, "Dim").def(nb::init<int64_t>()).def(nb::init<std::string>());
  nb::class_<attribute>(module, "Attribute")
      .def(nb::init<std::string, dim>())
      .def(nb::init<std::string, Dims>())
      .def(nb::init<std::string, double>())
      .def(nb::init<std::string, std::string>());
  bind_options(module);
  bind_value(module);
  bind_graph(module);
}

}  // namespace frit::python
