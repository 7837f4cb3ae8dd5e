// Ops that keep as many elements as the data says. Each computes a size, so fusion ends there.
// Some take a `count` instead, to which they cut or fill their result.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// The row-major positions of the elements that are not zero, as i64. All calls for one value give
/// the same nodes, with the same size.
[[nodiscard]] Value flat_nonzero(Value x);
/// Their coordinates, as [count, rank]. Spare rows hold `fill`.
[[nodiscard]] Value nonzero(Value x, const std::optional<Expr>& count = {}, int64_t fill = 0);
/// The slices along `axis` for which the bool vector `condition` holds. It may be shorter than
/// that. Spare slices hold zeros.
[[nodiscard]] Value compress(Value x, Value condition, int64_t axis,
                             const std::optional<Expr>& count = {});
/// The elements for which `mask` holds, as a vector. The two broadcast together.
[[nodiscard]] Value masked_select(Value x, Value mask, const std::optional<Expr>& count = {});

struct Unique {
  Value values;
  Value first_positions;  ///< Where each of the values first occurs.
  Value inverse;          ///< For each slice of the operand, its position among the values.
  Value counts;
};

/// The different slices along `axis`, in ascending order or else in that of their first occurrence.
/// As in a sort, all NaNs are one value, the greatest, and -0 equals 0.
[[nodiscard]] Unique unique(Value x, int64_t axis, bool is_sorted);

}  // namespace frit::impl::ops
