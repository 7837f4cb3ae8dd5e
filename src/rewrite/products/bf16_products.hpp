#pragma once

#include <span>

#include "graph/graph.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Rounds the factors of f32 contractions to bf16, where `fpmath` permits that and a CPU's dot
/// instructions make it faster. Since the roundings are nodes, constants are rounded once, and the
/// kernel before a product stores its results narrow. The pools, depthwise layers and skip
/// connections between such products read narrow activations too. `frozen` inputs count as
/// constants.
[[nodiscard]] Graph round_factors_to_bf16(Graph graph, const Target& target, FpmathMode fpmath,
                                          std::span<const int> frozen);

}  // namespace frit::impl
