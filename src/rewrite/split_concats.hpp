#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// Turns each concat of very many parts into a tree of shorter ones. A concat is one kernel, whose
/// compile time grows faster than its parts, and whose buffers a GPU takes as arguments.
[[nodiscard]] Graph split_concats(Graph graph);

}  // namespace frit::impl
