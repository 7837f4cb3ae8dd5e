#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// Finds exponentials of a concat from which one part is sliced out again, as where attention
/// appends a sink to its scores and drops that weight. They are computed part by part instead, and
/// their reductions merged from those of the parts, so that the scores stand alone.
[[nodiscard]] Graph peel_sinks(Graph graph);

}  // namespace frit::impl
