// Pooling of regions of interest: boxes in images, each of which is cut into a grid of bins.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

struct Regions {
  Value boxes;       ///< [regions, 4]: left, top, right and bottom.
  Value images;      ///< [regions]: integer positions in the batch.
  double scale = 1;  ///< From the units of the boxes to pixels.
  Shape bins;        ///< The rows and the columns of the grid.
};

struct BinSampling {
  int64_t samples = 0;  ///< Along each axis of a bin. With 0, its length in pixels, rounded up.
  /// The centres of pixels lie at halves. Otherwise they lie at whole numbers, and a box is at
  /// least one pixel long.
  bool is_half_pixel = false;
  /// In place of the mean of the samples, the greatest of their weighted taps, as in ONNX.
  bool takes_maximum = false;
};

// `x` is [batch, channels, height, width], and the result is [regions, channels, bins...].

/// Pools evenly spaced linear samples. One that lies more than a pixel outside the image is 0.
[[nodiscard]] Value roi_align(Value x, const Regions& regions, const BinSampling& sampling);
/// Rounds the boxes to whole pixels, and gives the greatest of each bin, or 0 if it has none.
[[nodiscard]] Value roi_max_pool(Value x, const Regions& regions);

}  // namespace frit::impl::ops
