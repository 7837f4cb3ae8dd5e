#pragma once

#include <span>

#include "graph/graph.hpp"
#include "target/tuning.hpp"

namespace frit::impl {

/// Turns attention into one reduction, an online softmax (see `prim::Contract`), which is what
/// flash attention computes. Whatever scales a whole row of weights, such as the division of a
/// softmax, moves behind it. No later pass looks for a softmax. `frozen` holds the positions of the
/// inputs that count as constants.
[[nodiscard]] Graph make_softmax_online(Graph graph, const Tuning& tuning,
                                        std::span<const int> frozen);

}  // namespace frit::impl
