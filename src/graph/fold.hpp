// Exact simplifications of one node, applied as it is added.
#pragma once

#include <variant>

#include "graph/graph.hpp"

namespace frit::impl {

/// An operand that equals the verified `node`, or else a node that is equivalent to it.
[[nodiscard]] std::variant<NodeId, Node> fold(const Graph& graph, Node node);

}  // namespace frit::impl
