// The codes of the element types in CUDA, HIP, DLPack and ONNX, with no need for their headers.
// Include frit/frit.hpp.
#pragma once

#include <climits>
#include <compare>
#include <cstdint>
#include <optional>

#include "frit/dtype.hpp"

namespace frit {

enum class platform {         // NOLINT(performance-enum-size): it has the C enum's size.
  cuda = frit_platform_cuda,  ///< Its version is the toolkit's.
  hip = frit_platform_hip,    ///< Its version is ROCm's.
  dlpack = frit_platform_dlpack,
  onnx = frit_platform_onnx,  ///< Its major version is the opset.
};

/// It has the layout of `DLDataType`.
using dlpack_type = frit_dlpack_type_t;

namespace detail {

struct release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const release&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What a platform calls a type, and since when. DLPack's is its `DLDataTypeCode`.
struct type_code {
  int value = -1;
  release since;
};

struct type_codes {
  dtype type;
  int bits;  ///< In DLPack.
  type_code cuda, hip, dlpack, onnx;

  [[nodiscard]] constexpr type_code on(platform where) const {
    switch (where) {
      case platform::cuda: return cuda;
      case platform::hip: return hip;
      case platform::dlpack: return dlpack;
      case platform::onnx: return onnx;
    }
    return {};
  }
};

// clang-format off
inline constexpr type_codes type_code_table[] = {
  // type             bits CUDA           HIP             DLPack        ONNX
  {dtype::u8,         8,   {8,  {8, 0}},  {8,    {5, 5}}, {1,  {0, 1}}, {2,  {1}}},
  {dtype::i8,         8,   {3,  {8, 0}},  {3,    {5, 5}}, {0,  {0, 1}}, {3,  {1}}},
  {dtype::i16,        16,  {20, {11, 0}}, {20,   {5, 5}}, {0,  {0, 1}}, {5,  {1}}},
  {dtype::i32,        32,  {10, {8, 0}},  {10,   {5, 5}}, {0,  {0, 1}}, {6,  {1}}},
  {dtype::i64,        64,  {24, {11, 0}}, {24,   {5, 5}}, {0,  {0, 1}}, {7,  {1}}},
  {dtype::u16,        16,  {22, {11, 0}}, {22,   {5, 5}}, {1,  {0, 1}}, {4,  {1}}},
  {dtype::u32,        32,  {12, {8, 0}},  {12,   {5, 5}}, {1,  {0, 1}}, {12, {1}}},
  {dtype::u64,        64,  {26, {11, 0}}, {26,   {5, 5}}, {1,  {0, 1}}, {13, {1}}},
  {dtype::boolean,    8,   {},            {},             {6,  {0, 8}}, {9,  {1}}},
  {dtype::f16,        16,  {2,  {8, 0}},  {2,    {0, 0}}, {2,  {0, 1}}, {10, {1}}},
  {dtype::bf16,       16,  {14, {11, 0}}, {14,   {5, 5}}, {4,  {0, 3}}, {16, {13}}},
  {dtype::f32,        32,  {0,  {8, 0}},  {0,    {0, 0}}, {2,  {0, 1}}, {1,  {1}}},
  {dtype::f64,        64,  {1,  {8, 0}},  {1,    {0, 0}}, {2,  {0, 1}}, {11, {1}}},
  {dtype::c32,        32,  {6,  {8, 0}},  {6,    {0, 0}}, {5,  {0, 4}}, {}},
  {dtype::c64,        64,  {4,  {8, 0}},  {4,    {0, 0}}, {5,  {0, 4}}, {14, {1}}},
  {dtype::c128,       128, {5,  {8, 0}},  {5,    {0, 0}}, {5,  {0, 4}}, {15, {1}}},
  {dtype::f8e5m2,     8,   {29, {11, 8}}, {29,   {6, 3}}, {12, {1, 1}}, {19, {19}}},
  {dtype::f8e4m3fn,   8,   {28, {11, 8}}, {28,   {6, 3}}, {10, {1, 1}}, {17, {19}}},
  {dtype::f8e5m2fnuz, 8,   {},            {1001, {6, 0}}, {13, {1, 1}}, {20, {19}}},
  {dtype::f8e4m3fnuz, 8,   {},            {1000, {6, 0}}, {11, {1, 1}}, {18, {19}}},
  {dtype::f8e8m0fnu,  8,   {30, {12, 8}}, {30,   {7, 0}}, {14, {1, 1}}, {24, {24}}},
  {dtype::f4e2m1fn,   4,   {33, {12, 8}}, {33,   {7, 0}}, {17, {1, 1}}, {23, {23}}},
  {dtype::u4,         4,   {18, {11, 0}}, {18,   {5, 5}}, {1,  {1, 1}}, {21, {21}}},
  {dtype::i4,         4,   {16, {11, 0}}, {16,   {5, 5}}, {0,  {1, 1}}, {22, {21}}},
  {dtype::u2,         2,   {},            {},             {1,  {1, 1}}, {25, {25}}},
  {dtype::i2,         2,   {},            {},             {0,  {1, 1}}, {26, {25}}},
};
// clang-format on

/// The row of `type`, if `where` has a code for it.
[[nodiscard]] constexpr std::optional<type_codes> find_codes(dtype type, platform where) {
  // DLPack takes an integer that is alone in its byte as that byte.
  if (where == platform::dlpack && type >= dtype::u1in8 && type <= dtype::i7in8) {
    type = type < dtype::i1in8 ? dtype::u8 : dtype::i8;
  }
  for (const type_codes& row : type_code_table) {
    if (row.type == type && row.on(where).value >= 0) return row;
  }
  return std::nullopt;
}

[[nodiscard]] constexpr std::optional<dtype> find_type(int code, platform where) {
  for (const type_codes& row : type_code_table) {
    if (code >= 0 && row.on(where).value == code) return row.type;
  }
  return std::nullopt;
}

[[nodiscard]] constexpr dlpack_type dlpack_type_of(const type_codes& row) {
  return {.code = static_cast<uint8_t>(row.dlpack.value),
          .bits = static_cast<uint8_t>(row.bits),
          .lanes = static_cast<uint16_t>(row.bits < CHAR_BIT ? CHAR_BIT / row.bits : 1)};
}

/// A packed type may also come with 1 lane, in a tensor whose shape counts elements.
[[nodiscard]] constexpr std::optional<dtype> find_type(dlpack_type code) {
  for (const type_codes& row : type_code_table) {
    const dlpack_type known = dlpack_type_of(row);
    const bool lanes_fit = code.lanes == known.lanes || code.lanes == 1;
    if (code.code == known.code && code.bits == known.bits && lanes_fit) return row.type;
  }
  return std::nullopt;
}

// What the table lacks goes to the C function, for its error. At compile time that call is one.

[[nodiscard]] constexpr int code_of(dtype type, platform where,
                                    frit_status_t (*function)(frit_dtype_t, int*)) {
  const std::optional<type_codes> row = find_codes(type, where);
  return row ? row->on(where).value : query<int>(function, convert_to_c(type));
}

[[nodiscard]] constexpr dtype type_of(int code, platform where,
                                      frit_status_t (*function)(int, frit_dtype_t*)) {
  const std::optional<dtype> type = find_type(code, where);
  return type ? *type : static_cast<dtype>(query<frit_dtype_t>(function, code));
}

}  // namespace detail

/// Whether `where` has a code for `type` in this version, by default the newest.
[[nodiscard]] constexpr bool is_available(dtype type, platform where, int major = INT_MAX,
                                          int minor = 0) {
  const std::optional<detail::type_codes> row = detail::find_codes(type, where);
  return row && row->on(where).since <= detail::release{major, minor};
}

// A type or a code with no counterpart is an `error` that names it. `Code` may be the platform's
// own enum, as in `to_cuda<cudaDataType>(type)`.

template <class Code = int>
[[nodiscard]] constexpr Code to_cuda(dtype type) {
  return static_cast<Code>(detail::code_of(type, platform::cuda, frit_dtype_to_cuda));
}

template <class Code = int>
[[nodiscard]] constexpr Code to_hip(dtype type) {
  return static_cast<Code>(detail::code_of(type, platform::hip, frit_dtype_to_hip));
}

template <class Code = int>
[[nodiscard]] constexpr Code to_onnx(dtype type) {
  return static_cast<Code>(detail::code_of(type, platform::onnx, frit_dtype_to_onnx));
}

[[nodiscard]] constexpr dlpack_type to_dlpack(dtype type) {
  const std::optional<detail::type_codes> row = detail::find_codes(type, platform::dlpack);
  return row ? detail::dlpack_type_of(*row)
             : detail::query<dlpack_type>(frit_dtype_to_dlpack, convert_to_c(type));
}

[[nodiscard]] constexpr dtype from_cuda(int code) {
  return detail::type_of(code, platform::cuda, frit_dtype_from_cuda);
}

[[nodiscard]] constexpr dtype from_hip(int code) {
  return detail::type_of(code, platform::hip, frit_dtype_from_hip);
}

[[nodiscard]] constexpr dtype from_onnx(int code) {
  return detail::type_of(code, platform::onnx, frit_dtype_from_onnx);
}

[[nodiscard]] constexpr dtype from_dlpack(dlpack_type code) {
  const std::optional<dtype> type = detail::find_type(code);
  return type ? *type
              : static_cast<dtype>(detail::query<frit_dtype_t>(frit_dtype_from_dlpack, code));
}

/// A C++ type that `Where` has a code for.
template <class T, platform Where>
concept element_of = element<T> && is_available(dtype_of<T>(), Where);

template <element_of<platform::cuda> T>
inline constexpr int cuda_code = to_cuda(dtype_of<T>());
template <element_of<platform::hip> T>
inline constexpr int hip_code = to_hip(dtype_of<T>());
template <element_of<platform::onnx> T>
inline constexpr int onnx_code = to_onnx(dtype_of<T>());
template <element_of<platform::dlpack> T>
inline constexpr dlpack_type dlpack_code = to_dlpack(dtype_of<T>());

}  // namespace frit
