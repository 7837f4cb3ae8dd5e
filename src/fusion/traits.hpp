// What the sweep needs to know about each node's past.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

struct Traits {
  /// It is the same in every run, and no output.
  bool is_constant = false;
  /// It depends on a reduction, a contraction or a scatter, so some kernel runs before it anyway.
  bool follows_kernel = false;
  /// It is a contraction, or follows from one element by element.
  bool is_epilogue = false;
  /// It combines the results of one contraction with the broadcast ones of another, as in squeeze
  /// and excitation. Neither kernel has both at hand.
  bool is_gated = false;
  /// It subtracts from a tensor that is also reduced, as a norm subtracts the mean.
  bool centers = false;
  /// It follows from bytes by a widening cast, and then by ops with parameters that are broadcast.
  bool dequantizes = false;
  /// The bytes of inputs and constants that it is computed from, at the sizes' hints.
  double source_bytes = 0;
  /// It is part of a constant that is larger than its sources, such as dequantised weights.
  bool is_unpacked_later = false;
  /// It has one element for each row of an online softmax, and follows from its statistics.
  bool follows_statistic = false;
  /// It is a contraction that is far larger than its factors, or follows from one element by
  /// element, and it only serves as weights. Each sum by it computes it anew, so it is never
  /// stored.
  bool is_transient = false;
  /// It is a contraction that computes its left factor block by block: an online softmax, or a sum
  /// by transient weights.
  bool chains = false;
};

/// By node. `frozen` holds the positions of the inputs that count as constants.
[[nodiscard]] std::vector<Traits> find_traits(const Graph& graph, const Tuning& tuning,
                                              std::span<const int> frozen);

[[nodiscard]] double estimated_bytes(const TensorType& type);

}  // namespace frit::impl::fusion
