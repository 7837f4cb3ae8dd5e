#include "dtypes.hpp"

#include <nanobind/stl/string_view.h>
#include <frit/type_codes.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string>
#include <string_view>

#include "strings.hpp"

namespace frit::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// What needs NumPy is written in Python.
nb::object in_python(const char* name) {
  return nb::module_::import_("frit._dtypes").attr(name);
}

const char* kind_name(dtype type) {
  constexpr std::array kNames{"bool",    "signed",    "unsigned", "float",
                              "complex", "quantized", "bits"};
  return kNames.at(static_cast<size_t>(kind_of(type)));
}

platform parse_platform(const nb::str& name) {
  constexpr std::array<std::string_view, 4> kNames{"cuda", "hip", "dlpack", "onnx"};
  const auto plain = nb::cast<std::string>(name.attr("strip")().attr("lower")());
  for (size_t number = 0; number < kNames.size(); ++number) {
    if (kNames[number] == plain) return static_cast<platform>(number);
  }
  throw error(frit_invalid_arguments,
              "unknown platform '" + plain + "'; there are cuda, hip, dlpack and onnx");
}

void bind_codes(nb::enum_<dtype>& dtypes) {
  const auto dlpack_tuple = [](dtype type) {
    const auto [code, bits, lanes] = to_dlpack(type);
    return nb::make_tuple(code, bits, lanes);
  };
  const auto from_dlpack_fields = [](uint8_t code, uint8_t bits, uint16_t lanes) {
    return from_dlpack({code, bits, lanes});
  };
  const auto available = [](dtype type, const nb::str& where, int major, int minor) {
    return is_available(type, parse_platform(where), major, minor);
  };
  dtypes.def("to_cuda", &to_cuda<>, "Its `cudaDataType`.")
      .def("to_hip", &to_hip<>, "Its `hipDataType`.")
      .def("to_onnx", &to_onnx<>, "Its `TensorProto.DataType`.")
      .def("to_dlpack", dlpack_tuple, "The code, the bits and the lanes of its `DLDataType`.")
      .def_static("from_cuda", &from_cuda, "code"_a)
      .def_static("from_hip", &from_hip, "code"_a)
      .def_static("from_onnx", &from_onnx, "code"_a)
      .def_static("from_dlpack", from_dlpack_fields, "code"_a, "bits"_a, "lanes"_a = 1)
      .def("is_available", available, "platform"_a, "major"_a = INT_MAX, "minor"_a = 0,
           "Whether this version of a platform, by default the newest, has a code for it.");
}

[[noreturn]] void refuse_packed(dtype type) {
  throw error(frit_invalid_shape, "an array only holds " + std::string(to_string(type)) +
                                      " in whole bytes along a dense last axis");
}

bool is_empty(std::span<int64_t> shape) {
  return std::ranges::count(shape, 0) > 0;
}

void require_dense_rows(std::span<int64_t> shape, std::span<int64_t> strides, dtype type) {
  if (shape.empty() || (shape.back() > 1 && strides.back() != 1 && !is_empty(shape)))
    refuse_packed(type);
}

}  // namespace

int elements_per_item(dtype type) {
  return std::max(CHAR_BIT / bits_of(type), 1);
}

void count_elements(std::span<int64_t> shape, std::span<int64_t> strides, dtype type) {
  require_dense_rows(shape, strides, type);
  shape.back() *= elements_per_item(type);
  for (int64_t& stride : strides) stride *= elements_per_item(type);
  strides.back() = 1;
}

void count_bytes(std::span<int64_t> shape, std::span<int64_t> strides, dtype type) {
  require_dense_rows(shape, strides, type);
  const auto divide = [&](int64_t& count) {
    if (count % elements_per_item(type) != 0) refuse_packed(type);
    count /= elements_per_item(type);
  };
  divide(shape.back());
  // Along an axis with nothing to step over, any stride will do.
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (shape[axis] > 1 && !is_empty(shape)) divide(strides[axis]);
  }
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<dtype> dtypes(module, "dtype", "An element type. docs/types.md describes each.");
  for (int number = 0; number < dtype_count(); ++number) {
    const auto type = static_cast<dtype>(number);
    dtypes.value(std::string(to_string(type)).c_str(), type);
  }
  const auto convert = [](nb::handle given) {
    return parse_dtype(nb::cast<std::string>(in_python("name_of")(given)));
  };
  const auto numpy_type = [](dtype type) -> nb::object {
    return in_python("NUMPY_DTYPES")[nb::cast(type)];
  };
  dtypes.def_static("_missing_", convert, nb::arg().none())
      .def_prop_ro("bits", &bits_of)
      .def_prop_ro("kind", &kind_name)
      .def_prop_ro("torch_name", &torch_name)
      .def_prop_ro("numpy", numpy_type);
  bind_codes(dtypes);
  dtypes.attr("__module__") = "frit";
}

}  // namespace frit::python
