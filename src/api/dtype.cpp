// Element types and their codes.
#include <array>
#include <optional>
#include <string_view>

#include "api/boundary.hpp"
#include "frit/type_codes.hpp"

namespace frit::impl::api {
namespace {

std::string_view name_of(platform where) {
  constexpr std::array kNames{"CUDA", "HIP", "DLPack", "ONNX"};
  return kNames.at(static_cast<size_t>(where));
}

detail::type_codes codes_of(frit_dtype_t type, platform where) {
  const DType known = from_c(type);
  const std::optional<detail::type_codes> row = detail::find_codes(static_cast<dtype>(type), where);
  if (!row) fail(Status::InvalidDataType, "{} has no code for the type {}", name_of(where), known);
  return *row;
}

frit_status_t to_code(frit_dtype_t type, platform where, int* code) {
  return guard([&] { argument(code, "code") = codes_of(type, where).on(where).value; });
}

frit_status_t from_code(int code, platform where, frit_dtype_t* type) {
  return guard([&] {
    frit_dtype_t& result = argument(type, "dtype");
    const std::optional<dtype> found = detail::find_type(code, where);
    if (!found) fail(Status::InvalidDataType, "no type has {}'s code {}", name_of(where), code);
    result = convert_to_c(*found);
  });
}

}  // namespace
}  // namespace frit::impl::api

using frit::platform;
using namespace frit::impl;
using namespace frit::impl::api;

static_assert(static_cast<int>(TypeKind::Bool) == frit_dtype_kind_bool &&
              static_cast<int>(TypeKind::Bits) == frit_dtype_kind_bits);

int frit_dtype_get_count() {
  return static_cast<int>(all_dtypes().size());
}

frit_status_t frit_dtype_from_name(const char* name, frit_dtype_t* dtype) {
  return guard([&] { argument(dtype, "dtype") = to_c(parse_dtype(text_argument(name, "name"))); });
}

frit_status_t frit_dtype_get_name(frit_dtype_t dtype, const char** name) {
  return guard([&] { argument(name, "name") = c_text(info(from_c(dtype)).name); });
}

frit_status_t frit_dtype_get_torch_name(frit_dtype_t dtype, const char** name) {
  return guard([&] { argument(name, "name") = c_text(info(from_c(dtype)).torch_name); });
}

frit_status_t frit_dtype_get_bits(frit_dtype_t dtype, int* bits) {
  return guard([&] { argument(bits, "bits") = bit_width(from_c(dtype)); });
}

frit_status_t frit_dtype_get_kind(frit_dtype_t dtype, frit_dtype_kind_t* kind) {
  return guard(
      [&] { argument(kind, "kind") = static_cast<frit_dtype_kind_t>(info(from_c(dtype)).kind); });
}

frit_status_t frit_dtype_to_cuda(frit_dtype_t dtype, int* code) {
  return to_code(dtype, platform::cuda, code);
}

frit_status_t frit_dtype_from_cuda(int code, frit_dtype_t* dtype) {
  return from_code(code, platform::cuda, dtype);
}

frit_status_t frit_dtype_to_hip(frit_dtype_t dtype, int* code) {
  return to_code(dtype, platform::hip, code);
}

frit_status_t frit_dtype_from_hip(int code, frit_dtype_t* dtype) {
  return from_code(code, platform::hip, dtype);
}

frit_status_t frit_dtype_to_onnx(frit_dtype_t dtype, int* code) {
  return to_code(dtype, platform::onnx, code);
}

frit_status_t frit_dtype_from_onnx(int code, frit_dtype_t* dtype) {
  return from_code(code, platform::onnx, dtype);
}

frit_status_t frit_dtype_to_dlpack(frit_dtype_t dtype, frit_dlpack_type_t* code) {
  return guard([&] {
    argument(code, "code") = frit::detail::dlpack_type_of(codes_of(dtype, platform::dlpack));
  });
}

frit_status_t frit_dtype_from_dlpack(frit_dlpack_type_t code, frit_dtype_t* dtype) {
  return guard([&] {
    frit_dtype_t& result = argument(dtype, "dtype");
    const std::optional<frit::dtype> found = frit::detail::find_type(code);
    if (!found) {
      fail(Status::InvalidDataType, "no type has DLPack's code {} with {} bits and {} lanes",
           code.code, code.bits, code.lanes);
    }
    result = convert_to_c(*found);
  });
}

frit_status_t frit_dtype_is_available(frit_dtype_t dtype, frit_platform_t platform, int major,
                                      int minor, int* answer) {
  return guard([&] {
    int& result = argument(answer, "answer");
    const auto number = static_cast<int>(platform);
    require(number >= frit_platform_cuda && number <= frit_platform_onnx, Status::InvalidArguments,
            "no platform has the number {}", number);
    const auto type = static_cast<frit::dtype>(to_c(from_c(dtype)));
    result = is_available(type, static_cast<frit::platform>(platform), major, minor) ? 1 : 0;
  });
}
