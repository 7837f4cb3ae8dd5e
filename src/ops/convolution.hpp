// Convolution and pooling: a view of sliding windows, and a contraction or a reduction over it.
#pragma once

#include <optional>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// How a window slides along the last axes of a tensor. Each list has an entry for each of those
/// axes, or one for all of them.
struct Sliding {
  Shape stride{1};
  Shape dilation{1};
  Shape before{0};  ///< Padding.
  Shape after{0};
  bool partial = false;  ///< A last window may reach past the padding.
  /// A padded axis may be shorter than the window. If it lacks less than a stride it has one
  /// window, which reaches past the padding, and else none.
  bool allows_short_axes = false;
};

/// `x` is [batch, channels, ...] and `weight` is [outputs, channels / groups, ...].
[[nodiscard]] Value conv(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
                         const Expr& groups, std::optional<DType> result);
/// The gradient of `conv` by its input. `weight` is [channels, outputs / groups, ...], and the
/// padding is taken off the result.
[[nodiscard]] Value conv_transpose(Value x, Value weight, std::optional<Value> bias,
                                   const Sliding& sliding, const Expr& groups,
                                   std::optional<DType> result);

struct Maxima {
  Value values;
  Value positions;  ///< Row-major, among the pooled axes.
};

[[nodiscard]] Maxima max_pool(Value x, const Shape& size, const Sliding& sliding);
/// Divides by `divisor`, or else by the elements of each window, with or without its padding.
[[nodiscard]] Value avg_pool(Value x, const Shape& size, const Sliding& sliding, bool count_padding,
                             const std::optional<Expr>& divisor);
/// The means of windows that cut the last axes into the sizes `result`.
[[nodiscard]] Value adaptive_avg_pool(Value x, const Shape& result);

}  // namespace frit::impl::ops
