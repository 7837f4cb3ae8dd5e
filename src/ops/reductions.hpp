// Reductions. Each removes `axes`; `unsqueeze` by the same axes brings them back with size 1.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// A reduction of the table. A narrow float accumulates in f32.
[[nodiscard]] Value reduce(Reduction reduction, Value x, const Axes& axes);
/// Whether any, or every, element is not zero.
[[nodiscard]] Value any(Value x, const Axes& axes);
[[nodiscard]] Value all(Value x, const Axes& axes);

/// The reduction of each element and those before it along `axis`, which stays.
[[nodiscard]] Value scan(Reduction reduction, Value x, int64_t axis);
[[nodiscard]] Value cumsum(Value x, int64_t axis);
/// The `logsumexp` of each element and those before it.
[[nodiscard]] Value logcumsumexp(Value x, int64_t axis);

[[nodiscard]] Value mean(Value x, const Axes& axes);
/// Divides by the number of elements less `correction`.
[[nodiscard]] Value variance(Value x, const Axes& axes, double correction);
[[nodiscard]] Value standard_deviation(Value x, const Axes& axes, double correction);
[[nodiscard]] Value logsumexp(Value x, const Axes& axes);
/// `order` may be any real number or an infinity; 0 counts the elements that are not zero.
[[nodiscard]] Value vector_norm(Value x, const Axes& axes, double order);

}  // namespace frit::impl::ops
