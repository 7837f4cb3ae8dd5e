// The fields of a plain struct, with no list of them that could fall behind.
#pragma once

#include <cstddef>
#include <type_traits>

namespace frit::impl {

struct AnyField {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor): it stands in for any type.
};

template <class Struct, class... Fields>
[[nodiscard]] constexpr size_t field_count() {
  if constexpr (requires { Struct{Fields()..., AnyField()}; }) {
    return field_count<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

/// Calls `visit` with all the fields of `value`, in order.
template <class Struct, class Visit>
// NOLINTNEXTLINE(readability-function-size, readability-function-cognitive-complexity): a table.
void visit_fields(Struct& value, const Visit& visit) {
  constexpr size_t kCount = field_count<std::remove_const_t<Struct>>();
  static_assert(kCount >= 1 && kCount <= 24, "this table needs another row");
#define FRIT_FIELDS(count, ...)      \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = value;     \
    visit(__VA_ARGS__);              \
  }
  FRIT_FIELDS(1, a)
  FRIT_FIELDS(2, a, b)
  FRIT_FIELDS(3, a, b, c)
  FRIT_FIELDS(4, a, b, c, d)
  FRIT_FIELDS(5, a, b, c, d, e)
  FRIT_FIELDS(6, a, b, c, d, e, f)
  FRIT_FIELDS(7, a, b, c, d, e, f, g)
  FRIT_FIELDS(8, a, b, c, d, e, f, g, h)
  FRIT_FIELDS(9, a, b, c, d, e, f, g, h, i)
  FRIT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  FRIT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  FRIT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  FRIT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  FRIT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  FRIT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  FRIT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  FRIT_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  FRIT_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  FRIT_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  FRIT_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  FRIT_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  FRIT_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  FRIT_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  FRIT_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef FRIT_FIELDS
}

}  // namespace frit::impl
