// Makes every type with a `to_string` overload usable as an argument of fmt.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>
#include <string_view>

namespace frit::impl {

template <class T>
concept Printable = requires(const T& value) {
  { to_string(value) } -> std::convertible_to<std::string_view>;
};

/// The items of `range`, formatted and separated by `separator`.
template <class Range>
[[nodiscard]] std::string join(const Range& range, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : range) {
    text += fmt::format("{}{}", before, item);
    before = separator;
  }
  return text;
}

}  // namespace frit::impl

template <frit::impl::Printable T>
struct fmt::formatter<T, char> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    // Not `format_to`: Clang 18 and later name it otherwise than the GCC that built libfmt.
    const auto& text = to_string(value);
    auto out = context.out();
    for (const char letter : std::string_view(text)) *out++ = letter;
    return out;
  }
};
