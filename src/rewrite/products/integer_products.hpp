#pragma once

#include <span>

#include "graph/graph.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// Rewrites each contraction of dequantised bytes, whose scales and zero points do not vary along
/// the depth, into an exact sum of products of the bytes themselves, which is scaled afterwards.
/// The bytes get the signs that the target's matrix units take, and what lies between such products
/// gets the forms of requantize.hpp. `frozen` inputs count as constants.
[[nodiscard]] Graph multiply_in_integers(Graph graph, const Target& target, AccumulationMode mode,
                                         std::span<const int> frozen);

}  // namespace frit::impl
