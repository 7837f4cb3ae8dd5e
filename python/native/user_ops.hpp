#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

void bind_user_ops(nanobind::module_& module);

}  // namespace frit::python
