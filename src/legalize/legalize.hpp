// The pass that leaves only the types that kernels handle.
#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace frit::impl {

/// A graph that computes the same bytes with kernel types alone, or nothing if `graph` already
/// does. Only an input or a constant can still be packed, and then its one use is a cast.
///
/// Sizes, inputs and outputs keep their names and positions, but not their types, shapes and
/// strides, so a program's signature comes from `graph`.
[[nodiscard]] std::optional<Graph> legalize_types(const Graph& graph);

}  // namespace frit::impl
