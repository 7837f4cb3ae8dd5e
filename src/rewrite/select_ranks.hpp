#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// Narrows each sort of which only a range of ranks is ever read to that range, so that it can
/// select instead. This serves `top_k`, a median, and any other slice of sorted values or
/// positions.
[[nodiscard]] Graph select_ranks(Graph graph);

}  // namespace frit::impl
