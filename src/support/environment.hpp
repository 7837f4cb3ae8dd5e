// Settings from the environment.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <type_traits>

#include "support/error.hpp"

namespace frit::impl {

/// What `parse` makes of the variable's text, or nothing if it is unset or empty. An `Error` from
/// `parse` gains the variable's name.
template <class Parse>
[[nodiscard]] std::optional<std::invoke_result_t<Parse, std::string>> read_environment(
    const char* variable, Parse parse) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  try {
    return parse(std::string(text));
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", variable, error.what());
  }
}

}  // namespace frit::impl
