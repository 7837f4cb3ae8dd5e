#pragma once

#include <span>

#include "graph/graph.hpp"

namespace frit::impl {

/// Refuses the inputs at `positions` as constants unless they are static, and never written.
void check_frozen_inputs(const Graph& graph, std::span<const int> positions);

}  // namespace frit::impl
