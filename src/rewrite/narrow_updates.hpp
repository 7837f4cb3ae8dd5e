#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// Where an update replaces small parts of its input, writes those parts as scatters into the whole
/// input. Fusion applies a scatter in place, where `set_slice` would visit every element.
[[nodiscard]] Graph narrow_updates(Graph graph);

}  // namespace frit::impl
