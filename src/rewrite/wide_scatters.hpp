// Scatters that add or multiply f16 or bf16.
#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// `graph` with each such scatter accumulating in f32, and rounding each result once. Rounding
/// after every update would stop a bf16 count of ones at 256. Every node keeps its type.
[[nodiscard]] Graph widen_scatters(Graph graph);

}  // namespace frit::impl
