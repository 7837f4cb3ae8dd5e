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

/// The start of a `DLManagedTensorVersioned`. Only its version keeps its place in every version.
struct VersionedHeader {
  uint32_t major_version;
  uint32_t minor_version;
  void* context;
  void* deleter;
  uint64_t flags;
};

constexpr uint64_t kIsCopied = 2;

/// Null for a capsule of DLPack before version 1.
VersionedHeader* header_of(const nb::capsule& capsule) {
  constexpr const char* kName = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  return static_cast<VersionedHeader*>(capsule.data(kName));
}

void mark_as_copy(const nb::capsule& capsule) {
  if (VersionedHeader* header = header_of(capsule)) header->flags |= kIsCopied;
}

/// nanobind looks at neither the version nor the flag that marks a copy.
void check_header(const nb::capsule& capsule, bool writable) {
  if (header_of(capsule) == nullptr) return;
  const VersionedHeader& header = *header_of(capsule);
  if (header.major_version != 1) {
    throw error(frit_unimplemented, "it comes in version " + std::to_string(header.major_version) +
                                        " of DLPack, and Frit reads version 1");
  }
  if (writable && (header.flags & kIsCopied) != 0) {
    throw error(frit_invalid_arguments,
                "it lends only a copy of itself, which cannot be written for it");
  }
}

nb::ndarray<nb::ro> consume(const nb::capsule& capsule, bool writable) {
  check_header(capsule, writable);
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
  const ReleasedGil released;
  return {self.handle.to(owner, through.queue)};
}

/// Declares a copy of `source` in `target`.
value add_constant(const Tensor& source, graph& target) {
  if (!source.is_on_host()) {
    throw error(frit_invalid_arguments, "a constant must be in the host's memory");
  }
  const engine host("cpu");
  const tensor row_major(host, source.handle.dtype(), source.handle.shape());
  if (!std::ranges::equal(source.handle.strides(), row_major.strides())) {
    source.handle.copy_to(row_major, stream(host));
    return add_constant({row_major}, target);
  }
  return target.constant(source.handle.data(), source.handle.dtype(), source.handle.shape());
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("mark_as_copy", &mark_as_copy);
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
