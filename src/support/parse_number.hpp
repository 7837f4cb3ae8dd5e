// Numbers from text.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace frit::impl {

/// Nothing unless all of `text` is a number that fits. `format` is that of `std::from_chars`.
template <class Number, class... Format>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, Format... format) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, number, format...);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return number;
}

}  // namespace frit::impl
