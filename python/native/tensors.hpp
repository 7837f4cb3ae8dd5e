// Tensors that come from Python, and go to it, through DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <frit/frit.hpp>

namespace frit::python {

struct Tensor {
  tensor handle;
  nanobind::ndarray<nanobind::ro> lender;  ///< Owns the memory, unless Frit does.

  [[nodiscard]] bool is_on_host() const { return handle.device() == "cpu"; }
};

void bind_tensors(nanobind::module_& module);

}  // namespace frit::python
