// A tensor as its source, and the views that lead from there.
#pragma once

#include <functional>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::products {

struct ViewStep {
  Shape shape;
  prim::View view;
};

/// A factor is often far larger than its source, as the patches of a convolution are. So a rewrite
/// changes the source, and then views that.
struct Viewed {
  ops::Value source;
  std::vector<ViewStep> steps;  ///< From the source on.

  /// The same views of `changed`, with what `change_fill` makes of each fill.
  [[nodiscard]] ops::Value applied_to(ops::Value changed,
                                      const std::function<Scalar(Scalar)>& change_fill) const;
};

/// The source is no view.
[[nodiscard]] Viewed peel_views(ops::Value x);

[[nodiscard]] ops::Value apply(const ViewStep& step, ops::Value x);

/// The op of `x` if it is a map, and its operand number `position`.
[[nodiscard]] std::optional<Op> op_of(ops::Value x);
[[nodiscard]] ops::Value operand_of(ops::Value x, size_t position = 0);

}  // namespace frit::impl::products
