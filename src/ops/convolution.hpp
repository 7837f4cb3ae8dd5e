// Convolution: a view of sliding windows, and a contraction over it.
#pragma once

#include <optional>

#include "ops/sliding.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

/// `x` is [batch, channels, ...] and `weight` is [outputs, channels / groups, ...]. See
/// `prim::Contract` for `permits_tf32`.
[[nodiscard]] Value conv(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
                         const Expr& groups, std::optional<DType> result,
                         bool permits_tf32 = false);
/// The gradient of `conv` by its input. `weight` is [channels, outputs / groups, ...], and the
/// padding is taken off the result.
[[nodiscard]] Value conv_transpose(Value x, Value weight, std::optional<Value> bias,
                                   const Sliding& sliding, const Expr& groups,
                                   std::optional<DType> result, bool permits_tf32 = false);

/// Adds windows of the shape `size` into an image of the shape `image`, where `conv` would read
/// them. [batch, channels * taps, windows] gives [batch, channels, image...].
[[nodiscard]] Value col2im(Value columns, const Shape& image, const Shape& size,
                           const Sliding& sliding);

}  // namespace frit::impl::ops
