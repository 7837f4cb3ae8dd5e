#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

void bind_onnx(nanobind::module_& module);

}  // namespace frit::python
