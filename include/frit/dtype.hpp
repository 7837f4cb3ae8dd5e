// Element types. Include frit/frit.hpp.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "frit/handle.hpp"

namespace frit {

enum class dtype {  // NOLINT(performance-enum-size): it has the C enum's size.
  u8 = frit_u8,
  i8 = frit_i8,
  i16 = frit_i16,
  i32 = frit_i32,
  i64 = frit_i64,
  f16 = frit_f16,
  f32 = frit_f32,
  f64 = frit_f64,
  boolean = frit_bool,
  bf16 = frit_bf16,
  f8e5m2 = frit_f8e5m2,
  f8e4m3fn = frit_f8e4m3fn,
  f8e5m2fnuz = frit_f8e5m2fnuz,
  f8e4m3fnuz = frit_f8e4m3fnuz,
  u16 = frit_u16,
  u32 = frit_u32,
  u64 = frit_u64,
};

[[nodiscard]] constexpr frit_dtype_t convert_to_c(dtype type) {
  return static_cast<frit_dtype_t>(type);
}

/// The name in the text form, such as "f32".
[[nodiscard]] inline std::string_view to_string(dtype type) {
  return detail::query<const char*>(frit_dtype_get_name, convert_to_c(type));
}

[[nodiscard]] inline int bits_of(dtype type) {
  return detail::query<int>(frit_dtype_get_bits, convert_to_c(type));
}

[[nodiscard]] inline bool is_float(dtype type) {
  return detail::query<int>(frit_dtype_is_float, convert_to_c(type)) != 0;
}

/// A C++ type that is an element type.
template <class T>
concept element = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(int64_t);

template <element T>
[[nodiscard]] constexpr dtype dtype_of() {
  constexpr dtype signed_types[] = {dtype::i8, dtype::i16, dtype::i32, dtype::i64};
  constexpr dtype unsigned_types[] = {dtype::u8, dtype::u16, dtype::u32, dtype::u64};
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return dtype::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == sizeof(float) ? dtype::f32 : dtype::f64;
  return (std::is_signed_v<T> ? signed_types : unsigned_types)[std::countr_zero(sizeof(T))];
}

}  // namespace frit
