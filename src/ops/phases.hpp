// Sliding windows the other way round: from a pixel to the windows that cover it. With that, what
// would add each window into an image becomes a sum that each pixel gathers.
#pragma once

#include <span>

#include "ops/sliding.hpp"

namespace frit::impl::ops {

/// Along one axis, the pixels `stride * step + phase` of one phase meet only every few taps. So
/// each phase of a transposed convolution is a plain one, with no products of inserted zeros.
class Phases {
 public:
  /// The stride and the dilation must be constants.
  explicit Phases(const Window& window);

  /// Where the window's `length` counts the steps of a transposed convolution.
  [[nodiscard]] Expr output_length() const;
  [[nodiscard]] Expr steps() const { return ceil_div(output_length(), window_.stride); }
  [[nodiscard]] Expr used_taps() const { return ceil_div(window_.size, period_); }

  /// The coordinate in the window of the phase's tap number `used`.
  [[nodiscard]] Expr tap(const Expr& phase, const Expr& used) const;
  /// The window that has that tap on the pixel.
  [[nodiscard]] Expr source(const Expr& phase, const Expr& step, const Expr& used) const;
  /// None of these is negative where the tap exists.
  [[nodiscard]] Exprs conditions(const Expr& phase, const Expr& used) const;

 private:
  Window window_;
  int64_t common_ = 1;
  int64_t period_ = 1;
  int64_t inverse_ = 0;  ///< Of the dilation, modulo the period.
};

/// Whether each tap of a window has its own element, or all of them share the window's.
enum class Taps : uint8_t { Own, Shared };

/// For each pixel, the elements of the windows that cover it. `x` is [others..., taps...,
/// steps...], with no axes for `Shared` taps, and the result is [others..., pixels..., windows...].
[[nodiscard]] Value covering(Value x, std::span<const Window> windows, Taps taps, Scalar fill);

}  // namespace frit::impl::ops
