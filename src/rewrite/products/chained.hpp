#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::products {

/// By node: whether it is an online softmax, or is part of the scores of one. Those are computed
/// block by block in one kernel, whose products are best left in floats.
[[nodiscard]] std::vector<bool> find_chained(const Graph& graph);

}  // namespace frit::impl::products
