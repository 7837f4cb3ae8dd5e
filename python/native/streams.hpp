#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

/// Defines engines, streams, events and executables, with the tensors and callbacks that they take.
void bind_streams(nanobind::module_& module);

}  // namespace frit::python
