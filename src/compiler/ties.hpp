// Compiling a graph whose outputs are tied to its inputs, so that a step writes only what changes.
//
// A tied output that only patches its input becomes an update of it. One that appends rows to it,
// as `concat(past, new)` does, becomes an update too: the input is declared with the output's
// shape, and the concat turns into a scatter of the new rows. Both then have the strides of a
// larger buffer, whose capacity is a new size. Any other output stays as it is, and the state keeps
// it.
#pragma once

#include "compiler/compile.hpp"

namespace frit::impl {

struct TiedGraph {
  /// It has the sizes of the source in their slots, and then the capacities. It takes the rows that
  /// an input has yet to get to be zeros.
  Graph graph;
  /// That of the graph, with its ties, and with the shapes that the source gives its inputs.
  Signature signature;
};

/// Applies `options.ties`, which may be none. A tie that no state could keep is an `Error`.
[[nodiscard]] TiedGraph apply_ties(const Graph& source, const CompileOptions& options);

}  // namespace frit::impl
