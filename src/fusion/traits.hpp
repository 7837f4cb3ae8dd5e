// What the sweep needs to know about each node's past.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::fusion {

struct Traits {
  /// It is the same in every run, and no output.
  bool is_constant = false;
  /// It depends on a reduction, a contraction or a scatter, so some kernel runs before it anyway.
  bool follows_kernel = false;
  /// The bytes of inputs and constants that it is computed from, at the sizes' hints.
  double source_bytes = 0;
  /// It is part of a constant that is larger than its sources, such as dequantised weights.
  bool is_unpacked_later = false;
  /// Along this axis it is `x - max x`, its exponential, or a multiple of that.
  std::optional<int> softmax_axis;
  /// It is a contraction of such weights along their axis: attention.
  bool attends = false;
};

/// By node. `frozen` holds the positions of the inputs that count as constants.
[[nodiscard]] std::vector<Traits> find_traits(const Graph& graph, std::span<const int> frozen);

[[nodiscard]] double estimated_bytes(const TensorType& type);

}  // namespace frit::impl::fusion
