// Recognises a contraction by the exponentials of scores, by algebra and in no one spelling.
//
// With m the maximum of a row of scores s, and c any value that is the same for the whole row,
//
//     exp(s - c) = exp(s - m) * exp(m - c)
//
// So a sum of such weights is a sum by exp(s - m), scaled for each row. So is one whose weights are
// then multiplied or divided by a value for each row, such as their own total.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::attention {

/// A map on the way from the scores to a sum of weights.
struct Step {
  NodeId node = 0;
  size_t through = 0;  ///< The operand that leads back to the scores.
  /// Its other operands are the same for a whole row. If not, it applies dropout or a mask.
  bool is_uniform = true;
};

struct Match {
  NodeId contraction = 0;
  size_t side = 0;  ///< Which of its operands holds the weights.
  NodeId scores = 0;
  int axis = 0;  ///< Of the scores, along which the rows run.

  /// The maps that lead from the scores, by node. They shift scores, or take or scale weights.
  std::map<NodeId, Step> steps;
  /// The views and the steps from the contraction's operand back to the exponential.
  std::vector<NodeId> path;
  /// The maxima of shifted scores, and the sums of weights. Ascending, and not empty.
  std::vector<NodeId> reductions;
  /// The contraction's batch and row axes, in the order in which the scores have them.
  std::vector<int64_t> row_order;
  /// What the contraction needs besides the scores, and comes after the first reduction. Ascending.
  std::vector<NodeId> late_operands;
};

/// Judges a contraction along one axis, given which of its operands would hold the weights.
using Filter = std::function<bool(const Node& contraction, size_t side)>;

/// The wanted contractions whose weights nothing else needs, so that they never have to be stored.
/// No node is part of two of them.
[[nodiscard]] std::vector<Match> find_matches(const Graph& graph, const Filter& is_wanted);

}  // namespace frit::impl::attention
