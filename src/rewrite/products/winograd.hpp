// Winograd's minimal filtering (Lavin and Gray, 2016) for convolutions with a 3 by 3 window.
#pragma once

#include <span>

#include "graph/graph.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Turns a convolution with constant weights into three smaller contractions, where that is faster:
/// a transform of overlapping tiles of the image, a product with the transformed weights, and a
/// transform back. That loses up to two digits, so `fpmath` must permit tf32, which loses more.
///
/// Its own contractions must stay in f32, so it comes after the pass that rounds factors.
[[nodiscard]] Graph convolve_by_winograd(Graph graph, const Target& target, FpmathMode fpmath,
                                         std::span<const int> frozen);

}  // namespace frit::impl
