#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

/// Defines `frit.dtype`.
void bind_dtypes(nanobind::module_& module);

}  // namespace frit::python
