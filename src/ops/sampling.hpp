// Ops that read images, which are [batch, channels, ...], at real coordinates that are data.
// A sample is a weighted sum of a few pixels around it, which are called its taps.
#pragma once

#include <optional>
#include <span>

#include "ops/sliding.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

enum class Filter : uint8_t { Nearest, Linear, Cubic };
/// What surrounds an image.
enum class Outside : uint8_t { Zeros, Border, Reflection };

struct Sampling {
  Filter filter = Filter::Linear;
  Outside outside = Outside::Zeros;
  /// The image ends at the centres of its outermost pixels, and not at their edges.
  bool aligns_corners = false;
  /// ONNX takes the nearest pixel and reflects that, and PyTorch reflects first. Ties tell them
  /// apart.
  bool rounds_first = false;
};

/// The weight of a tap at `distance`, which is not negative: a tent, or Keys' cubic, whose
/// derivative at distance 1 is `cubic_slope`.
[[nodiscard]] Value filter_weight(Value distance, Filter filter, double cubic_slope);

/// The pixels of all channels, as [rows, channels, points...]. There are i64 `positions` for each
/// axis of an image, which broadcast to [rows, 1, points...]. `images` gives each row's position
/// in the batch. Without it, each image has one row.
[[nodiscard]] Value pixels_at(Value x, std::optional<Value> images,
                              std::span<const Value> positions);

/// The same for real `coordinates`. `combine` joins the weighted taps of a sample.
[[nodiscard]] Value samples_at(Value x, std::optional<Value> images,
                               std::span<const Value> coordinates, const Sampling& sampling,
                               Op combine = Op::Add);

/// `grid` is [batch, points..., axes]. It lists the axes of an image from the last to the first,
/// and each runs from -1 to 1. The result is [batch, channels, points...].
[[nodiscard]] Value grid_sample(Value x, Value grid, const Sampling& sampling);
/// The grid that maps the pixels of an image of the shape `size` by `matrices`, which are
/// [batch, axes, axes + 1].
[[nodiscard]] Value affine_grid(Value matrices, const Shape& size, bool aligns_corners);

/// How the taps of a convolution move. The channels are divided into `groups` that move alike.
struct Deformation {
  Value offsets;              ///< [batch, groups * taps * axes, steps...], in pixels.
  std::optional<Value> mask;  ///< [batch, groups * taps, steps...]. It multiplies the samples.
  Expr groups = 1;
};

/// A `conv` whose taps are linear samples, with zeros around the image.
[[nodiscard]] Value deform_conv(Value x, Value weight, std::optional<Value> bias,
                                const Deformation& deformation, const Sliding& sliding,
                                const Expr& groups);

}  // namespace frit::impl::ops
