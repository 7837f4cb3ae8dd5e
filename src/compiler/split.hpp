// From a graph with branches, loops and computed sizes to straight pieces, and the steps between
// them. It comes before the rewrites, so that no later pass has to know of control.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "runtime/program.hpp"

namespace frit::impl {

/// A part of a graph that has no control. Its graph has all the sizes of the source, in their
/// slots.
struct Piece {
  Graph graph;
  // Where the program has each input and each output of the graph.
  std::vector<BufferRef> inputs;
  std::vector<BufferRef> outputs;
  std::vector<int> frozen_inputs;   ///< Positions among `inputs`.
  std::vector<std::string> within;  ///< The subgraphs around it, as in "loop 'lstm'".
};

struct SplitGraph {
  std::vector<Piece> pieces;
  Steps steps;
  int variable_count = 0;
};

/// A node is computed as late as possible: by the piece before the first step that needs it. So a
/// graph without control is one piece. `frozen_inputs` are positions among those of `source`.
[[nodiscard]] SplitGraph split_at_control(const Graph& source, std::span<const int> frozen_inputs);

}  // namespace frit::impl
