// Pooling: a view of sliding windows, and a reduction over it.
#pragma once

#include <optional>

#include "ops/sliding.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

struct Maxima {
  Value values;
  Value positions;  ///< Row-major, among the pooled axes.
};

/// What a mean divides by: `divisor`, or else the elements of its window.
struct Averaging {
  bool counts_padding = false;
  std::optional<Expr> divisor;
};

[[nodiscard]] Maxima max_pool(Value x, const Shape& size, const Sliding& sliding);
[[nodiscard]] Value avg_pool(Value x, const Shape& size, const Sliding& sliding,
                             const Averaging& averaging);
/// The means of windows that cut the last axes into the sizes `result`.
[[nodiscard]] Value adaptive_avg_pool(Value x, const Shape& result);

// The gradients by an operand whose pooled axes have the shape `image`.

[[nodiscard]] Value max_pool_gradient(Value gradient, Value positions, const Shape& image,
                                      const Shape& size, const Sliding& sliding);
[[nodiscard]] Value avg_pool_gradient(Value gradient, const Shape& image, const Shape& size,
                                      const Sliding& sliding, const Averaging& averaging);

}  // namespace frit::impl::ops
