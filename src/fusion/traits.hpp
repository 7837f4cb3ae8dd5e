// What the sweep needs to know about each node's past.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::fusion {

/// Along `axis`, a node is `x - maximum`, its exponential, or a multiple of that.
struct SoftmaxPart {
  int axis = 0;
  NodeId maximum = 0;
};

struct Traits {
  /// It is the same in every run, and no output.
  bool is_constant = false;
  /// It depends on a reduction, a contraction or a scatter, so some kernel runs before it anyway.
  bool follows_kernel = false;
  /// The bytes of inputs and constants that it is computed from, at the sizes' hints.
  double source_bytes = 0;
  /// It is part of a constant that is larger than its sources, such as dequantised weights.
  bool is_unpacked_later = false;
  std::optional<SoftmaxPart> softmax;
  /// It is a contraction that is far larger than its factors, or follows from one element by
  /// element, and it only serves as weights. Each sum by it computes it anew, so it is never
  /// stored.
  bool is_transient = false;
  /// It is a contraction by the weights of a softmax along their axis, or by transient ones.
  bool attends = false;
};

/// By node. `frozen` holds the positions of the inputs that count as constants.
[[nodiscard]] std::vector<Traits> find_traits(const Graph& graph, std::span<const int> frozen);

[[nodiscard]] double estimated_bytes(const TensorType& type);

}  // namespace frit::impl::fusion
