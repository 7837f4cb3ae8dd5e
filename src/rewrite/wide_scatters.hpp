#pragma once

#include "graph/graph.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Makes a scatter that adds or multiplies narrow floats accumulate in f32, and round once. On a
/// target with atomics, which take 32 bits at least, any narrow scatter of many updates is widened.
[[nodiscard]] Graph widen_scatters(Graph graph, const Target& target);

}  // namespace frit::impl
