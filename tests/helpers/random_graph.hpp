// Random graphs whose results can be checked tightly.
//
// Most values are exact: every correct evaluation gives the same ones, so they may feed anything.
// Floats that are summed or multiplied up are first made small integers, for which order does not
// matter. The other values carry a bound on their relative error, and only feed ops that keep one.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.hpp"
#include "helpers/check_graph.hpp"

namespace frit::impl::testing {

struct RandomCase {
  Graph graph;
  std::vector<Trial> trials;  ///< With all sizes, inputs and tolerances.
};

/// Every third seed gives a graph around contractions.
[[nodiscard]] RandomCase random_case(uint64_t seed);
/// A graph with loops, branches or computed sizes, which may nest.
[[nodiscard]] RandomCase random_case_with_control(uint64_t seed);

}  // namespace frit::impl::testing
