// Recognizes the left factor of a convolution with strides of 1.
#pragma once

#include <optional>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::products {

/// A factor as one view of an image, in which neighbouring windows are one element apart. Its axes
/// are [group, batch, places..., channel, taps...].
struct SlidingView {
  ops::Value image;  ///< The factor may widen it.
  prim::View view;
  Shape shape;
  std::vector<int64_t> dilations;  ///< By axis of the window.

  static constexpr int kFirstPlace = 2;
  [[nodiscard]] int window_rank() const { return static_cast<int>(dilations.size()); }
  [[nodiscard]] int channel_axis() const { return kFirstPlace + window_rank(); }
  [[nodiscard]] const Expr& places(int axis) const { return shape[kFirstPlace + axis]; }
  [[nodiscard]] const Expr& taps(int axis) const { return shape[channel_axis() + 1 + axis]; }
};

/// `left` and `right` are the operands of `contract`. The latter is [group, filter, channel,
/// taps...].
[[nodiscard]] std::optional<SlidingView> as_sliding_view(const prim::Contract& contract,
                                                         ops::Value left, ops::Value right);

}  // namespace frit::impl::products
