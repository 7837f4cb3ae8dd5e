#include "tensors.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dtypes.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

using Axes = std::vector<int64_t>;

Axes to_axes(std::span<const int64_t> axes) {
  return {axes.begin(), axes.end()};
}

struct Layout {
  Axes shape;
  Axes strides;
};

nb::ndarray<nb::ro> consume(const nb::capsule& capsule, bool writable) {
  if (!writable) return nb::cast<nb::ndarray<nb::ro>>(capsule);
  nb::ndarray<> array;
  if (!nb::try_cast(capsule, array)) throw error(frit_invalid_arguments, "it is read-only");
  return nb::ndarray<nb::ro>(array);
}

Tensor borrow(const nb::capsule& capsule, bool writable) {
  const nb::ndarray<nb::ro> array = consume(capsule, writable);
  if (array.device_type() != nb::device::cpu::value) {
    throw error(frit_invalid_arguments, "it is not in the host's memory");
  }
  const auto [code, bits, lanes] = array.dtype();
  const auto type = static_cast<dtype>(
      detail::query<frit_dtype_t>(frit_dtype_from_dlpack, frit_dlpack_type_t{code, bits, lanes}));
  Layout layout{to_axes({array.shape_ptr(), array.ndim()}),
                to_axes({array.stride_ptr(), array.ndim()})};
  if (lanes > 1) count_elements(layout.shape, layout.strides, type);
  void* data = const_cast<void*>(array.data());
  return {tensor::wrap(engine("cpu"), data, type, layout.shape, layout.strides), array};
}

nb::ndarray<nb::array_api> lend(const Tensor& self) {
  const dtype type = self.handle.dtype();
  const auto [code, bits, lanes] =
      detail::query<frit_dlpack_type_t>(frit_dtype_to_dlpack, convert_to_c(type));
  Layout layout{to_axes(self.handle.shape()), to_axes(self.handle.strides())};
  if (lanes > 1) count_bytes(layout.shape, layout.strides, type);
  const std::vector<size_t> shape(layout.shape.begin(), layout.shape.end());
  return {self.handle.data(), shape.size(),          shape.data(),
          nb::find(self),     layout.strides.data(), {code, bits, lanes}};
}

/// The same memory as a `type` whose items are as wide.
Tensor view(const Tensor& self, dtype type) {
  const dtype own = self.handle.dtype();
  Layout layout{to_axes(self.handle.shape()), to_axes(self.handle.strides())};
  if (elements_per_item(own) > 1) count_bytes(layout.shape, layout.strides, own);
  if (elements_per_item(type) > 1) count_elements(layout.shape, layout.strides, type);
  return {tensor::wrap(engine("cpu"), self.handle.data(), type, layout.shape, layout.strides)};
}

/// Declares a copy of `source` in `target`.
value add_constant(const Tensor& source, graph& target) {
  const std::span<const int64_t> shape = source.handle.shape();
  const std::span<const int64_t> strides = source.handle.strides();
  const bool is_empty = std::ranges::count(shape, 0) > 0;
  int64_t dense_stride = 1;
  for (size_t axis = shape.size(); axis-- > 0 && !is_empty; dense_stride *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != dense_stride) {
      throw error(frit_invalid_shape, "a constant must be contiguous and row-major");
    }
  }
  return target.constant(source.handle.data(), source.handle.dtype(), shape);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", &borrow)
      .def("view", &view, nb::keep_alive<0, 1>())
      .def("lend", &lend)
      .def("add_constant", &add_constant)
      .def_prop_ro("dtype", [](const Tensor& self) { return self.handle.dtype(); })
      .def_prop_ro("shape", [](const Tensor& self) { return to_axes(self.handle.shape()); })
      .def_prop_ro("strides", [](const Tensor& self) { return to_axes(self.handle.strides()); });
}

}  // namespace frit::python
