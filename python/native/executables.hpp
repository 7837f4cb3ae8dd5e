// Compiling, saving, loading and submitting.
#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

void bind_executables(nanobind::module_& module);

}  // namespace frit::python
