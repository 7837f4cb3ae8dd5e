// The module frit._native. frit/_native.pyi documents it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "dtypes.hpp"
#include "launcher.hpp"

namespace frit::python {
namespace {

namespace nb = nanobind;

using Dims = std::vector<dim>;

void advise_huge_pages(uintptr_t address, size_t bytes) {
  const uintptr_t into_page = address % sysconf(_SC_PAGESIZE);
  // It is only advice, so a refusal changes nothing but speed.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers.
  madvise(reinterpret_cast<void*>(address - into_page), bytes + into_page, MADV_HUGEPAGE);
}

nb::tuple constant_shape(const value& x) {
  nb::list sizes;
  for (const dim& size : x.shape()) sizes.append(size.constant().value_or(-1));
  return nb::tuple(sizes);
}

nb::ndarray<nb::numpy, uint8_t> allocate(const engine& owner, size_t bytes) {
  const tensor memory(owner, dtype::u8, {static_cast<int64_t>(bytes)});
  return {memory.data(), {bytes}, nb::cast(memory, nb::rv_policy::copy)};
}

void bind_graph(nb::module_& module) {
  nb::class_<dim>(module, "Dim").def(nb::init<int64_t>()).def(nb::init<std::string>());
  nb::class_<attribute>(module, "Attribute")
      .def(nb::init<std::string, dim>())
      .def(nb::init<std::string, Dims>())
      .def(nb::init<std::string, double>())
      .def(nb::init<std::string, std::string>());
  nb::class_<value>(module, "Value")
      .def_prop_ro("dtype", &value::dtype)
      .def_prop_ro("shape", &constant_shape);
  nb::class_<graph>(module, "Graph")
      .def(nb::init<>())
      .def("symbol",
           [](graph& self, const std::string& name, int64_t min, int64_t max, int64_t hint) {
             self.symbol(name, {.min = min, .max = max, .hint = hint});
           })
      .def("input", [](graph& self, const std::string& name, dtype type, const Dims& shape,
                       const Dims& strides) { return self.input(name, type, shape, strides); })
      .def("output", [](graph& self, const std::string& name, const value& result,
                        const Dims& strides) { self.output(name, result, strides); })
      .def("update", &graph::update)
      .def("apply",
           [](graph& self, const std::string& op, const std::vector<value>& operands,
              const std::vector<attribute>& attributes) {
             return self.apply(op, operands, attributes);
           })
      .def("set_label", &graph::set_label)
      .def("__str__", &graph::print);
}

void bind_launcher(nb::module_& module) {
  nb::class_<engine>(module, "Engine").def(nb::init<std::string>()).def("allocate", &allocate);
  const nb::class_<tensor> memory(module, "Memory");
  nb::class_<TensorReader>(module, "TensorReader").def(nb::init<nb::type_object>());
  nb::class_<Framework>(module, "Framework")
      .def(nb::init<TensorReader, nb::dict, nb::callable, nb::callable, double>());
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<const graph&, const engine&, Framework>())
      .def_prop_ro("kernel_count", &Launcher::kernel_count)
      .def("run", &Launcher::run);
}

}  // namespace
}  // namespace frit::python

NB_MODULE(_native, module) {
  namespace python = frit::python;
  // PyTorch's caches keep compiled graphs until the process ends.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<frit::error> error(module, "Error", PyExc_RuntimeError);
  const nanobind::exception<python::OverlapError> overlap(module, "OverlapError", error);
  module.def("version", &frit_version);
  module.def("advise_huge_pages", &python::advise_huge_pages);
  python::bind_dtypes(module);
  python::bind_graph(module);
  python::bind_launcher(module);
}
