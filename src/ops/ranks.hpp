// Ops that follow from the order of the elements along an axis. That order is the sort's.
#pragma once

#include "ops/sorting.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

// These remove `axis`, which must not be empty.

/// The element that a sort would put at `rank`, which counts from 0.
[[nodiscard]] Sorted kth_value(Value x, int64_t axis, const Expr& rank);
/// The lower of the two middle elements. The first NaN wins, unless it `skips_nans`.
[[nodiscard]] Sorted median(Value x, int64_t axis, bool skips_nans);
/// The same, but the mean of the two. `x` is a float.
[[nodiscard]] Value mean_median(Value x, int64_t axis, bool skips_nans);
/// The least of the most frequent values, at its last position.
[[nodiscard]] Sorted mode(Value x, int64_t axis);

/// For each of the running `extremes` of `x`, the last position that holds it or a NaN.
[[nodiscard]] Value positions_of_extremes(Value x, Value extremes, int64_t axis);

struct Search {
  bool is_right = false;  ///< Gives the position after the equal elements, and not before them.
  /// Compares as `<` does, and moves right where that meets a NaN. Otherwise NaN is the greatest.
  bool has_unordered_nans = false;
};

/// Where each of `wanted` would go in the ascending last axis of `rows`, as i64, by bisection.
/// `rows` is a vector, or has the shape of `wanted` but for that axis.
[[nodiscard]] Value search_sorted(Value rows, Value wanted, const Search& search);

}  // namespace frit::impl::ops
