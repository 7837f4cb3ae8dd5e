// Element types. Include frit/frit.hpp.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "frit/handle.hpp"
#include "frit/numbers.hpp"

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
  c32 = frit_c32,
  c64 = frit_c64,
  c128 = frit_c128,
  boolean = frit_bool,
  qi8 = frit_qi8,
  qu8 = frit_qu8,
  qi32 = frit_qi32,
  bf16 = frit_bf16,
  qu4 = frit_qu4,
  qu2 = frit_qu2,
  bits1x8 = frit_bits1x8,
  bits2x4 = frit_bits2x4,
  bits4x2 = frit_bits4x2,
  bits8 = frit_bits8,
  bits16 = frit_bits16,
  f8e5m2 = frit_f8e5m2,
  f8e4m3fn = frit_f8e4m3fn,
  f8e5m2fnuz = frit_f8e5m2fnuz,
  f8e4m3fnuz = frit_f8e4m3fnuz,
  u16 = frit_u16,
  u32 = frit_u32,
  u64 = frit_u64,
  u1in8 = frit_u1in8,
  u2in8 = frit_u2in8,
  u3in8 = frit_u3in8,
  u4in8 = frit_u4in8,
  u5in8 = frit_u5in8,
  u6in8 = frit_u6in8,
  u7in8 = frit_u7in8,
  i1in8 = frit_i1in8,
  i2in8 = frit_i2in8,
  i3in8 = frit_i3in8,
  i4in8 = frit_i4in8,
  i5in8 = frit_i5in8,
  i6in8 = frit_i6in8,
  i7in8 = frit_i7in8,
  f8e8m0fnu = frit_f8e8m0fnu,
  f4e2m1fn = frit_f4e2m1fn,
  u4 = frit_u4,
  i4 = frit_i4,
  u2 = frit_u2,
  i2 = frit_i2,
};

enum class dtype_kind {  // NOLINT(performance-enum-size): it has the C enum's size.
  boolean = frit_dtype_kind_bool,
  signed_integer = frit_dtype_kind_signed,
  unsigned_integer = frit_dtype_kind_unsigned,
  floating = frit_dtype_kind_float,
  complex = frit_dtype_kind_complex,
  quantized = frit_dtype_kind_quantized,
  bits = frit_dtype_kind_bits,
};

[[nodiscard]] constexpr frit_dtype_t convert_to_c(dtype type) {
  return static_cast<frit_dtype_t>(type);
}

/// The types are numbered from 0 up to this.
[[nodiscard]] inline int dtype_count() {
  return frit_dtype_get_count();
}

/// `name` is Frit's or PyTorch's, such as "f32" or "float32", in any letter case.
[[nodiscard]] inline dtype parse_dtype(const std::string& name) {
  return static_cast<dtype>(
      detail::query<frit_dtype_t>(frit_dtype_from_name, detail::c_text(name)));
}

/// The name in the text form, such as "f32".
[[nodiscard]] inline std::string_view to_string(dtype type) {
  return detail::query<const char*>(frit_dtype_get_name, convert_to_c(type));
}

/// Such as "float32", or empty if PyTorch lacks the type.
[[nodiscard]] inline std::string_view torch_name(dtype type) {
  return detail::query<const char*>(frit_dtype_get_torch_name, convert_to_c(type));
}

/// The bits that one element takes in memory.
[[nodiscard]] inline int bits_of(dtype type) {
  return detail::query<int>(frit_dtype_get_bits, convert_to_c(type));
}

[[nodiscard]] inline dtype_kind kind_of(dtype type) {
  return static_cast<dtype_kind>(
      detail::query<frit_dtype_kind_t>(frit_dtype_get_kind, convert_to_c(type)));
}

[[nodiscard]] inline bool is_float(dtype type) {
  return kind_of(type) == dtype_kind::floating;
}

/// Its `type` says what the C++ type `T` is to Frit. Specialise it for others, such as `__half`.
template <class T>
struct element_traits {};

/// A C++ type that is an element type.
template <class T>
concept element = requires { element_traits<std::remove_cv_t<T>>::type; };

template <element T>
[[nodiscard]] constexpr dtype dtype_of() {
  return element_traits<std::remove_cv_t<T>>::type;
}

namespace detail {

template <dtype Type>
struct element_is {
  static constexpr dtype type = Type;
};

template <class T>
[[nodiscard]] constexpr dtype integer_dtype() {
  constexpr dtype signed_types[] = {dtype::i8, dtype::i16, dtype::i32, dtype::i64};
  constexpr dtype unsigned_types[] = {dtype::u8, dtype::u16, dtype::u32, dtype::u64};
  return (std::is_signed_v<T> ? signed_types : unsigned_types)[std::countr_zero(sizeof(T))];
}

/// `std::complex<Part>`, or another library's type like it.
template <class T, class Part>
concept complex_of = std::is_same_v<typename T::value_type, Part> && requires(const T z) {
  requires sizeof(T) == 2 * sizeof(Part);
  z.real();
  z.imag();
};

}  // namespace detail

template <class T>
  requires std::is_integral_v<T> && (sizeof(T) <= sizeof(int64_t))
struct element_traits<T> : detail::element_is<detail::integer_dtype<T>()> {};
template <>
struct element_traits<bool> : detail::element_is<dtype::boolean> {};
template <>
struct element_traits<half> : detail::element_is<dtype::f16> {};
template <>
struct element_traits<bfloat16> : detail::element_is<dtype::bf16> {};
template <>
struct element_traits<float> : detail::element_is<dtype::f32> {};
template <>
struct element_traits<double> : detail::element_is<dtype::f64> {};
template <detail::complex_of<half> T>
struct element_traits<T> : detail::element_is<dtype::c32> {};
template <detail::complex_of<float> T>
struct element_traits<T> : detail::element_is<dtype::c64> {};
template <detail::complex_of<double> T>
struct element_traits<T> : detail::element_is<dtype::c128> {};

}  // namespace frit
