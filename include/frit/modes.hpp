// The math modes. Include frit/frit.hpp; docs/modes.md is the manual.
#pragma once

#include <string>
#include <string_view>

#include "frit/handle.hpp"

namespace frit {

/// What f32 values may be narrowed to while they are computed with. No mode requires that.
enum class fpmath_mode {  // NOLINT(performance-enum-size): it has the C enum's size.
  strict = frit_fpmath_mode_strict,
  bf16 = frit_fpmath_mode_bf16,
  f16 = frit_fpmath_mode_f16,
  any = frit_fpmath_mode_any,
  tf32 = frit_fpmath_mode_tf32,
};

/// The type that sums accumulate in.
enum class accumulation_mode {  // NOLINT(performance-enum-size): it has the C enum's size.
  strict = frit_accumulation_mode_strict,
  relaxed = frit_accumulation_mode_relaxed,
  any = frit_accumulation_mode_any,
  s32 = frit_accumulation_mode_s32,
  f32 = frit_accumulation_mode_f32,
  f16 = frit_accumulation_mode_f16,
};

[[nodiscard]] constexpr frit_fpmath_mode_t convert_to_c(fpmath_mode mode) {
  return static_cast<frit_fpmath_mode_t>(mode);
}

[[nodiscard]] constexpr frit_accumulation_mode_t convert_to_c(accumulation_mode mode) {
  return static_cast<frit_accumulation_mode_t>(mode);
}

[[nodiscard]] inline std::string_view to_string(fpmath_mode mode) {
  return detail::query<const char*>(frit_fpmath_mode_get_name, convert_to_c(mode));
}

[[nodiscard]] inline std::string_view to_string(accumulation_mode mode) {
  return detail::query<const char*>(frit_accumulation_mode_get_name, convert_to_c(mode));
}

/// `name` may be in any letter case.
[[nodiscard]] inline fpmath_mode parse_fpmath_mode(const std::string& name) {
  return static_cast<fpmath_mode>(
      detail::query<frit_fpmath_mode_t>(frit_fpmath_mode_from_name, detail::c_text(name)));
}

[[nodiscard]] inline accumulation_mode parse_accumulation_mode(const std::string& name) {
  return static_cast<accumulation_mode>(detail::query<frit_accumulation_mode_t>(
      frit_accumulation_mode_from_name, detail::c_text(name)));
}

/// The mode that `compile_options` start with. Until one is set, it is that of
/// FRIT_DEFAULT_FPMATH_MODE, or else strict.
[[nodiscard]] inline fpmath_mode get_default_fpmath_mode() {
  return static_cast<fpmath_mode>(detail::query<frit_fpmath_mode_t>(frit_get_default_fpmath_mode));
}

/// For the whole process. Options and executables that exist keep their modes.
inline void set_default_fpmath_mode(fpmath_mode mode) {
  detail::check(frit_set_default_fpmath_mode(convert_to_c(mode)));
}

}  // namespace frit
