#include "dtypes.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <string>

#include "frit/dtype.hpp"

namespace frit::python {
namespace {

namespace nb = nanobind;

/// The name that a string, a Python class, or a type of NumPy, ml_dtypes or PyTorch stands for.
std::string name_of(nb::handle type) {
  const nb::object plain =
      type.is_type() ? nb::module_::import_("numpy").attr("dtype")(type) : nb::borrow(type);
  return nb::cast<std::string>(nb::str(plain).attr("strip")().attr("removeprefix")("torch."));
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  nb::enum_<dtype> dtypes(module, "dtype", "An element type. docs/types.md describes each.");
  for (int number = 0; number < dtype_count(); ++number) {
    const auto type = static_cast<dtype>(number);
    dtypes.value(std::string(to_string(type)).c_str(), type);
  }
  dtypes.def_static("_missing_", [](nb::handle type) { return parse_dtype(name_of(type)); })
      .def_prop_ro("bits", &bits_of)
      .def_prop_ro("torch_name", &torch_name);
  dtypes.attr("__module__") = "frit";
  module.attr("DType") = dtypes;
}

}  // namespace frit::python
