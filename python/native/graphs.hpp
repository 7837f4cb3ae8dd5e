#pragma once

#include <nanobind/nanobind.h>
#include <frit/frit.hpp>

#include <span>

namespace frit::python {

/// An `int` for each constant, and a `str` for each expression.
[[nodiscard]] nanobind::tuple to_tuple(std::span<const dim> dims);

/// Defines graphs, their values, and the options of compiling them.
void bind_graphs(nanobind::module_& module);

}  // namespace frit::python
