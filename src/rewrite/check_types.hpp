#pragma once

#include "graph/graph.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Refuses a graph that needs more of a type than `type_support` says the target has. The message
/// names the op, the type and the target. Values that no output depends on do not count.
void check_types(const Graph& graph, const Target& target);

}  // namespace frit::impl
