// Convolutions with too few filters to fill a vector, such as the last one of an image generator.
#pragma once

#include "graph/graph.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Makes each tap of such a convolution a filter of its own, where that is faster. A product over
/// the channels then finds what each tap contributes, and a sum of shifted views adds that up. The
/// products are the same, so only the order of the sum changes.
[[nodiscard]] Graph make_taps_filters(Graph graph, const Target& target);

}  // namespace frit::impl
