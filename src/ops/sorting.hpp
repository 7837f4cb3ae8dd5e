// Sorting along an axis. It is stable, NaN counts as the greatest number, and -0 as equal to 0.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

enum class Order : uint8_t { Ascending, Descending };

struct Sorted {
  Value values;
  Value positions;  ///< Where each of the values was, as i64.
};

/// Integers of type i32 or i64 in the same order as the elements of `x`. That of a float is never
/// the lowest of its type.
[[nodiscard]] Value sorting_keys(Value x);

[[nodiscard]] Sorted sort(Value x, int64_t axis, Order order);
/// The first `count` of the sorted elements. The axis must have that many.
[[nodiscard]] Sorted top_k(Value x, const Expr& count, int64_t axis, Order order);

}  // namespace frit::impl::ops
