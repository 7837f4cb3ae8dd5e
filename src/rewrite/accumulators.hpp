// The accumulators of a graph's sums.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "scalar/modes.hpp"

namespace frit::impl {

/// `graph` with each sum in the accumulator that `mode` chooses, or an `Error` that names a sum
/// which that accumulator cannot serve. Every node keeps its type.
[[nodiscard]] Graph choose_accumulators(Graph graph, AccumulationMode mode);

/// The types chosen for a sum or a contraction.
struct Accumulator {
  std::string op;
  DType source = DType::F32;
  DType type = DType::F32;
  DType totals = DType::F32;  ///< What the sums of blocks are added up in.
};

/// The types that the sums of `graph` will be computed in, in order and without repeats.
[[nodiscard]] std::vector<Accumulator> accumulators_of(const Graph& graph);

}  // namespace frit::impl
