// Comparing and printing values. Include frit/frit.hpp; docs/inspection.md is the manual.
#pragma once

#include <iosfwd>
#include <string>

#include "frit/graph.hpp"

namespace frit {
namespace detail {

[[nodiscard]] inline bool compare(const value& a, const value& b, frit_sameness_t aspects) {
  return query<int>(frit_value_compare, a.get_graph().get(), a.get(), b.get_graph().get(), b.get(),
                    static_cast<unsigned>(aspects)) != 0;
}

[[nodiscard]] inline std::string print(const value& x, frit_print_form_t form) {
  return query_text(frit_value_print, x.get_graph().get(), x.get(), form);
}

}  // namespace detail

// Each says whether two values, of one graph or of two, are known to agree.

[[nodiscard]] inline bool same_device(const value& a, const value& b) {
  return detail::compare(a, b, frit_same_device);
}

[[nodiscard]] inline bool same_dtype(const value& a, const value& b) {
  return detail::compare(a, b, frit_same_dtype);
}

[[nodiscard]] inline bool same_sizes(const value& a, const value& b) {
  return detail::compare(a, b, frit_same_sizes);
}

[[nodiscard]] inline bool same_strides(const value& a, const value& b) {
  return detail::compare(a, b, frit_same_strides);
}

/// All four at once.
[[nodiscard]] inline bool same_tensor_type(const value& a, const value& b) {
  return detail::compare(a, b, frit_same_tensor_type);
}

/// As in "Sizes=(2, 3)".
[[nodiscard]] inline std::string print_sizes(const value& x) {
  return detail::print(x, frit_print_sizes);
}

/// As in "Strides=(3, 1)".
[[nodiscard]] inline std::string print_strides(const value& x) {
  return detail::print(x, frit_print_strides);
}

/// Two lines: the device, the type and the rank; then the sizes and the strides.
[[nodiscard]] inline std::string print_tensor(const value& x) {
  return detail::print(x, frit_print_tensor);
}

/// One line, as in "Const Scalar: float 2.5".
[[nodiscard]] inline std::string print_scalar(const value& x) {
  return detail::print(x, frit_print_scalar);
}

/// As a complete tensor or as a scalar, if it is either.
[[nodiscard]] inline std::string print_value(const value& x) {
  return detail::print(x, frit_print_value);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const value& x) {
  return out << print_value(x);
}

}  // namespace frit
