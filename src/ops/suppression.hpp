// Non-maximum suppression, which drops the boxes of a detector that overlap a better one.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// Each value has one element.
struct Suppression {
  Value iou_threshold;         ///< The most intersection over union that two kept boxes may have.
  std::optional<Value> limit;  ///< How many boxes to keep at most, for each image and class.
  std::optional<Value> score_threshold;  ///< Only boxes with a greater score count.
  /// Whether a box is its centre and its two lengths, or else two opposite corners.
  bool is_centered = false;
};

/// `boxes` is [images, count, 4], and `scores` is [images, classes, count]. Gives an i64 row of an
/// image, a class and a box for each box that is kept: by image, by class, and then the best first.
[[nodiscard]] Value non_max_suppression(Value boxes, Value scores, const Suppression& options);

}  // namespace frit::impl::ops
