#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// The sizes of a contraction, at their hints.
struct ProductSizes {
  double batch = 1;
  double rows = 1;
  double columns = 1;
  double depth = 1;

  /// Whether each point of the batch has a single row or column, as each channel of a depthwise
  /// convolution does. No matrix unit helps with that.
  [[nodiscard]] bool is_depthwise() const { return batch > 1 && (rows == 1 || columns == 1); }
};

[[nodiscard]] ProductSizes product_sizes(const Graph& graph, const Node& contract);

}  // namespace frit::impl
