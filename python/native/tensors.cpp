#include "tensors.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dtypes.hpp"
#include "streams.hpp"
#include "strings.hpp"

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

/// The engine whose memory a DLPack device is.
engine engine_at(int type, int index) {
  namespace device = nb::device;
  switch (type) {
    case device::cpu::value:
    case device::cuda_host::value:
    case device::rocm_host::value: return engine("cpu");
    case device::cuda::value:
    case device::cuda_managed::value: return engine("cuda:" + std::to_string(index));
    case device::rocm::value: return engine("hip:" + std::to_string(index));
    default:
      throw error(frit_invalid_arguments, "it is not in the memory of the host, CUDA or ROCm");
  }
}

/// The type and the index of its DLPack device.
std::pair<int, int> dlpack_device(const Tensor& self) {
  if (self.is_on_host()) return {nb::device::cpu::value, 0};
  const std::string name(self.handle.device());
  const int index = std::stoi(name.substr(name.find(':') + 1));
  return {name.starts_with("cuda") ? nb::device::cuda::value : nb::device::rocm::value, index};
}

nb::ndarray<nb::ro> consume(const nb::capsule& capsule, bool writable) {
  if (!writable) return nb::cast<nb::ndarray<nb::ro>>(capsule);
  nb::ndarray<> array;
  if (!nb::try_cast(capsule, array)) throw error(frit_invalid_arguments, "it is read-only");
  return nb::ndarray<nb::ro>(array);
}

Tensor borrow(const nb::capsule& capsule, bool writable) {
  const nb::ndarray<nb::ro> array = consume(capsule, writable);
  const engine owner = engine_at(array.device_type(), array.device_id());
  const auto [code, bits, lanes] = array.dtype();
  const auto type = static_cast<dtype>(
      detail::query<frit_dtype_t>(frit_dtype_from_dlpack, frit_dlpack_type_t{code, bits, lanes}));
  Layout layout{to_axes({array.shape_ptr(), array.ndim()}),
                to_axes({array.stride_ptr(), array.ndim()})};
  if (lanes > 1) count_elements(layout.shape, layout.strides, type);
  void* data = const_cast<void*>(array.data());
  return {tensor::wrap(owner, data, type, layout.shape, layout.strides), array};
}

nb::ndarray<nb::array_api> lend(const Tensor& self) {
  const dtype type = self.handle.dtype();
  const auto [code, bits, lanes] =
      detail::query<frit_dlpack_type_t>(frit_dtype_to_dlpack, convert_to_c(type));
  Layout layout{to_axes(self.handle.shape()), to_axes(self.handle.strides())};
  if (lanes > 1) count_bytes(layout.shape, layout.strides, type);
  const std::vector<size_t> shape(layout.shape.begin(), layout.shape.end());
  const auto [device_type, index] = dlpack_device(self);
  return {self.handle.data(),    shape.size(),        shape.data(), nb::find(self),
          layout.strides.data(), {code, bits, lanes}, device_type,  index};
}

/// The same memory as a `type` whose items are as wide.
Tensor view(const Tensor& self, dtype type) {
  const dtype own = self.handle.dtype();
  Layout layout{to_axes(self.handle.shape()), to_axes(self.handle.strides())};
  if (elements_per_item(own) > 1) count_bytes(layout.shape, layout.strides, own);
  if (elements_per_item(type) > 1) count_elements(layout.shape, layout.strides, type);
  const engine owner{std::string(self.handle.device())};
  return {tensor::wrap(owner, self.handle.data(), type, layout.shape, layout.strides)};
}

Tensor empty(const engine& owner, const Axes& shape, const Axes& strides, dtype type) {
  return {tensor(owner, type, shape, strides)};
}

Tensor copy(const Tensor& self, const engine& owner, const Stream& through) {
  const nb::gil_scoped_release released;
  return {self.handle.to(owner, through.queue)};
}

/// Declares a copy of `source` in `target`.
value add_constant(const Tensor& source, graph& target) {
  if (!source.is_on_host()) {
    throw error(frit_invalid_arguments, "a constant must be in the host's memory");
  }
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
      .def_static("empty", &empty)
      .def("to", &copy)
      .def("view", &view, nb::keep_alive<0, 1>())
      .def("lend", &lend)
      .def("add_constant", &add_constant)
      .def_prop_ro("device", [](const Tensor& self) { return self.handle.device(); })
      .def_prop_ro("dlpack_device", &dlpack_device)
      .def_prop_ro("dtype", [](const Tensor& self) { return self.handle.dtype(); })
      .def_prop_ro("shape", [](const Tensor& self) { return to_axes(self.handle.shape()); })
      .def_prop_ro("strides", [](const Tensor& self) { return to_axes(self.handle.strides()); });
}

}  // namespace frit::python
