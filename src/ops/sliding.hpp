// Windows that slide over the last axes of a tensor: their geometry, and views of them.
#pragma once

#include <span>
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

/// A window along one axis.
struct Window {
  Expr length;  ///< Of the axis.
  Expr size;
  Expr stride;
  Expr dilation;
  Expr before;
  Expr after;

  [[nodiscard]] Expr reach() const { return (dilation * (size - 1)) + 1; }
  [[nodiscard]] Expr coordinate(const Expr& step, const Expr& tap) const {
    return (step * stride) + (tap * dilation) - before;
  }
};

/// The windows of shape `size` over the last axes of `x`.
[[nodiscard]] std::vector<Window> windows_of(Value x, const Shape& size, const Sliding& sliding);
/// How many places each window takes.
[[nodiscard]] Shape step_counts(Graph& graph, std::span<const Window> windows,
                                const Sliding& sliding);

/// [others..., steps..., taps...], where `x` is [others..., the axes of the windows...].
[[nodiscard]] Value slide(Value x, std::span<const Window> windows, const Sliding& sliding,
                          Scalar fill);

// For the shapes and maps of such views.

using Exprs = std::vector<Expr>;

[[nodiscard]] Exprs joined(std::initializer_list<Exprs> parts);
[[nodiscard]] Exprs part_of(std::span<const Expr> all, size_t first,
                            size_t count = std::dynamic_extent);
/// `view` has a fill.
[[nodiscard]] Value padded_view(Value x, const Shape& shape, prim::View view);
[[nodiscard]] Scalar zero_like(Value x);

}  // namespace frit::impl::ops
