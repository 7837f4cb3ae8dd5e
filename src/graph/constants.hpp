#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl {

/// By node: whether it is the same in every run, and no output, so that it can be computed ahead.
/// `frozen` holds the positions of the inputs that count as constants.
[[nodiscard]] std::vector<bool> find_constants(const Graph& graph, std::span<const int> frozen);

}  // namespace frit::impl
