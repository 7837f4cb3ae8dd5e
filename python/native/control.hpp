#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

/// Defines the builders of frit/control.hpp.
void bind_control(nanobind::module_& module);

}  // namespace frit::python
