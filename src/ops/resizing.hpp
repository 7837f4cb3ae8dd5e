// Resizing, one axis after another. Each result is a weighted sum of a few neighbouring pixels,
// which are called its taps. Their positions and weights follow from the result's coordinate.
//
// A scale such as 0.7 or 1/3 is only near the number meant, so rounding decides which pixel is the
// nearest. Positions are therefore computed in f32, op for op as onnxruntime or PyTorch does.
#pragma once

#include <optional>
#include <vector>

#include "ops/sampling.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

/// Where the results lie among the pixels. These are ONNX's coordinate transformations.
enum class Alignment : uint8_t {
  HalfPixel,
  Symmetric,
  HalfPixelOrFirst,  ///< A single result lies on the first pixel.
  PixelEdges,        ///< Half a pixel further than `HalfPixel`, for rounding down.
  Corners,
  Asymmetric,
  Crop
};

enum class NearestMode : uint8_t { PreferFloor, PreferCeil, Floor, Ceil, CeilIfShrinking };

struct Resizing {
  Filter filter = Filter::Nearest;
  Alignment alignment = Alignment::Asymmetric;
  NearestMode nearest = NearestMode::Floor;
  double cubic_slope = 0;
  /// Stretches the filter by as much as an axis shrinks.
  bool antialias = false;
  /// Taps outside the image count for nothing. Otherwise they repeat its edge.
  bool excludes_outside = false;
  /// PyTorch multiplies a coordinate by the reciprocal of the scale. ONNX divides by the scale.
  bool multiplies = false;
  double outside = 0;  ///< The results of a crop that reaches past the image.
};

struct ResizedAxis {
  int axis = 0;
  Expr from;
  Expr to;
  std::optional<double> scale;  ///< Without one, it is `to / from`.
  double crop_start = 0;
  double crop_end = 1;

  [[nodiscard]] bool is_cropped() const { return crop_start != 0 || crop_end != 1; }
};

/// Narrow floats and integers are interpolated in a wider float, and rounded once.
[[nodiscard]] Value resize(Value x, std::vector<ResizedAxis> axes, const Resizing& resizing);

/// The gradient of `resize` by its operand. Each pixel gathers from the results that read it, so
/// nothing is scattered. The alignment is no crop, and `Filter::Nearest` must round positions
/// down that are never negative.
[[nodiscard]] Value resize_gradient(Value gradient, std::vector<ResizedAxis> axes,
                                    const Resizing& resizing);

}  // namespace frit::impl::ops
