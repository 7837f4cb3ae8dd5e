// Tells Python of each kernel that a call launches. frit/_native.pyi documents it.
#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

void bind_observing(nanobind::module_& module);

}  // namespace frit::python
