// The math modes, and the process's default.
#include "api/modes.hpp"

#include <atomic>
#include <optional>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "support/environment.hpp"

namespace frit::impl::api {
namespace {

static_assert(static_cast<int>(FpmathMode::TF32) == frit_fpmath_mode_tf32 &&
              static_cast<int>(AccumulationMode::F16) == frit_accumulation_mode_f16);

std::atomic<std::optional<FpmathMode>> chosen_default;

FpmathMode default_fpmath_mode() {
  if (const std::optional<FpmathMode> chosen = chosen_default.load()) return *chosen;
  static const FpmathMode kFromEnvironment =
      read_environment("FRIT_DEFAULT_FPMATH_MODE", parse_fpmath_mode).value_or(FpmathMode::Strict);
  return kFromEnvironment;
}

template <class Mode>
Mode numbered(std::string_view kind, std::span<const Mode> modes, int number) {
  require(number >= 0 && number < std::ssize(modes), Status::InvalidArguments,
          "no {} mode has the number {}; from 0, they are {}", kind, number, join(modes));
  return modes[number];
}

FpmathMode to_mode(frit_fpmath_mode_t mode) {
  return numbered("fpmath", all_fpmath_modes(), mode);
}

AccumulationMode to_mode(frit_accumulation_mode_t mode) {
  return numbered("accumulation", all_accumulation_modes(), mode);
}

frit_fpmath_mode_t to_c_mode(FpmathMode mode) {
  return static_cast<frit_fpmath_mode_t>(mode);
}

frit_accumulation_mode_t to_c_mode(AccumulationMode mode) {
  return static_cast<frit_accumulation_mode_t>(mode);
}

}  // namespace

MathModes default_modes() {
  return {.fpmath = default_fpmath_mode()};
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_fpmath_mode_get_name(frit_fpmath_mode_t mode, const char** name) {
  return guard([&] { argument(name, "name") = c_text(to_string(to_mode(mode))); });
}

frit_status_t frit_accumulation_mode_get_name(frit_accumulation_mode_t mode, const char** name) {
  return guard([&] { argument(name, "name") = c_text(to_string(to_mode(mode))); });
}

frit_status_t frit_fpmath_mode_from_name(const char* name, frit_fpmath_mode_t* mode) {
  return guard(
      [&] { argument(mode, "mode") = to_c_mode(parse_fpmath_mode(text_argument(name, "name"))); });
}

frit_status_t frit_accumulation_mode_from_name(const char* name, frit_accumulation_mode_t* mode) {
  return guard([&] {
    argument(mode, "mode") = to_c_mode(parse_accumulation_mode(text_argument(name, "name")));
  });
}

frit_status_t frit_get_default_fpmath_mode(frit_fpmath_mode_t* mode) {
  return guard([&] { argument(mode, "mode") = to_c_mode(default_fpmath_mode()); });
}

frit_status_t frit_set_default_fpmath_mode(frit_fpmath_mode_t mode) {
  return guard([&] { chosen_default = to_mode(mode); });
}

frit_status_t frit_options_set_fpmath_mode(frit_options_t options, frit_fpmath_mode_t mode) {
  return guard([&] { argument(options, "options").modes.fpmath = to_mode(mode); });
}

frit_status_t frit_options_get_fpmath_mode(frit_options_t options, frit_fpmath_mode_t* mode) {
  return guard(
      [&] { argument(mode, "mode") = to_c_mode(argument(options, "options").modes.fpmath); });
}

frit_status_t frit_options_set_accumulation_mode(frit_options_t options,
                                                 frit_accumulation_mode_t mode) {
  return guard([&] { argument(options, "options").modes.accumulation = to_mode(mode); });
}

frit_status_t frit_options_get_accumulation_mode(frit_options_t options,
                                                 frit_accumulation_mode_t* mode) {
  return guard(
      [&] { argument(mode, "mode") = to_c_mode(argument(options, "options").modes.accumulation); });
}

frit_status_t frit_options_set_deterministic(frit_options_t options, int is_on) {
  return guard([&] { argument(options, "options").modes.is_deterministic = is_on != 0; });
}

frit_status_t frit_options_get_deterministic(frit_options_t options, int* is_on) {
  return guard([&] {
    argument(is_on, "is_on") = argument(options, "options").modes.is_deterministic ? 1 : 0;
  });
}
