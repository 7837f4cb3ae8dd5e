#include "devices.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frit/engine.hpp"
#include "strings.hpp"

namespace frit::python {
namespace {

namespace nb = nanobind;

nb::list capabilities_of(const architecture& target) {
  nb::list rows;
  for (const frit_capability_t& capability : target.capabilities()) {
    rows.append(nb::make_tuple(capability.name, capability.is_flag != 0, capability.value));
  }
  return rows;
}

void bind_architecture(nb::module_& module) {
  nb::class_<architecture>(module, "Architecture")
      .def(nb::init<std::string>())
      .def_static("of_engine", [](const engine& device) { return device.get_architecture(); })
      .def_prop_ro("name", &architecture::name)
      .def_prop_ro("processor", &architecture::processor)
      .def_prop_ro("family", &architecture::family)
      .def_prop_ro("instruction_set", &architecture::instruction_set)
      .def_prop_ro("llvm_features", &architecture::llvm_features)
      .def_prop_ro("sramecc", &architecture::sramecc)
      .def_prop_ro("xnack", &architecture::xnack)
      .def_prop_ro("capabilities", &capabilities_of)
      .def_prop_ro("dtype_bits",
                   [](const architecture& self) { return self.supported_dtypes().bits(); })
      .def("has", [](const architecture& self, const std::string& name) { return self.has(name); })
      .def("value_of",
           [](const architecture& self, const std::string& name) { return self.value_of(name); })
      .def("support_for",
           [](const architecture& self, dtype type) { return to_string(self.support_for(type)); })
      .def("supports_block_scale", &architecture::supports_block_scale)
      .def("is_inline_integer", &architecture::is_inline_constant<int64_t>)
      .def("is_inline_float", &architecture::is_inline_constant<double>)
      .def("equals",
           [](const architecture& self, const architecture& other) { return self == other; });
}

void bind_database(nb::module_& module) {
  using Database = architecture_database;
  nb::class_<Database>(module, "ArchitectureDatabase")
      .def_static("in_use", &Database::in_use)
      .def_static("of",
                  [](const std::vector<architecture>& targets) { return Database::of(targets); })
      .def_static("load", &Database::load)
      .def("save", &Database::save)
      .def("targets", &Database::targets)
      .def("find", &Database::find)
      .def("with_capability",
           [](const Database& self, const std::string& name) { return self.with(name); })
      .def("in_family", &Database::in_family);
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_architecture(module);
  bind_database(module);
  module.def("set_max_cpu_isa", &set_max_cpu_isa);
  module.def("gpu_capability_number",
             [](const std::string& name) { return static_cast<int>(gpu_capability(name)); });
  module.def("gpu_capability_names", [] {
    std::vector<std::string_view> names;
    for (int number = 0; number < gpu_capability::Count; ++number)
      names.push_back(to_string(gpu_capability(number)));
    return names;
  });
}

}  // namespace frit::python
