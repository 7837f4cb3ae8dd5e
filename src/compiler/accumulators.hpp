// The accumulators of a graph's sums.
#pragma once

#include <vector>

#include "compiler/compile.hpp"
#include "graph/graph.hpp"
#include "scalar/modes.hpp"

namespace frit::impl {

/// `graph` with each sum in the accumulator that `mode` chooses, or an `Error` that names a sum
/// which that accumulator cannot serve. Every node keeps its type.
[[nodiscard]] Graph choose_accumulators(Graph graph, AccumulationMode mode);

/// The types that the sums of `graph` will be computed in, in order and without repeats.
[[nodiscard]] std::vector<Explanation::Accumulator> accumulators_of(const Graph& graph);

}  // namespace frit::impl
