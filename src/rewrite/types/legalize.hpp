// The pass that leaves only the types that kernels handle.
#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// A graph that computes the same bytes with kernel types alone: `graph` itself, if it already
/// does. Only an input or a constant can still be packed, and then its one use is a cast.
///
/// Sizes, inputs and outputs keep their names and positions, but not their types, shapes and
/// strides, so a program's signature comes from `graph`.
[[nodiscard]] Graph legalize_types(Graph graph);

}  // namespace frit::impl
