#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

/// Defines the architecture database and its capabilities.
void bind_devices(nanobind::module_& module);

}  // namespace frit::python
