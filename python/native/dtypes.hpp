#pragma once

#include <nanobind/nanobind.h>
#include <frit/dtype.hpp>

#include <cstdint>
#include <span>

namespace frit::python {

/// An item of a Python array is a byte if the type is packed, and otherwise one element.
[[nodiscard]] int elements_per_item(dtype type);

/// Changes the layout of a packed `type` from bytes to elements, or back. Bytes must lie along a
/// dense last axis.
void count_elements(std::span<int64_t> shape, std::span<int64_t> strides, dtype type);
void count_bytes(std::span<int64_t> shape, std::span<int64_t> strides, dtype type);

/// Defines `frit.dtype`.
void bind_dtypes(nanobind::module_& module);

}  // namespace frit::python
