// Takes the place of nanobind/stl/string.h. The C API would cut a string at a null character.
// It takes bytes too, which is how a path that is not UTF-8 arrives.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include <frit/frit.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names.

/// It throws when an argument is used, which the casters of containers do not allow.
template <>
struct nanobind::detail::type_caster<std::string> {
  using Value = std::string;
  template <class T>
  using Cast = Value;
  static constexpr auto Name = const_name("str");

  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!isinstance<bytes>(source)) return view.from_python(source, flags, cleanup);
    const auto encoded = borrow<bytes>(source);
    view.value = {encoded.c_str(), encoded.size()};
    return true;
  }

  static handle from_cpp(const Value& text, rv_policy policy, cleanup_list* cleanup) noexcept {
    return type_caster<std::string_view>::from_cpp(text, policy, cleanup);
  }

  explicit operator Value() const {
    const size_t null = view.value.find('\0');
    if (null == std::string_view::npos) return Value(view.value);
    throw frit::error(frit_invalid_arguments, "a string has a null character after '" +
                                                  Value(view.value.substr(0, null)) + "'");
  }

  type_caster<std::string_view> view;
};

// NOLINTEND(readability-identifier-naming)
