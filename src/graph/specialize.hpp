// The same graph for a narrower class of sizes, or with fewer outputs.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl {

/// `source` with `symbols` in place of its own of the same names. Each allows no value that the old
/// one refuses. One that allows a single value stays declared, but is a constant wherever it is
/// used.
[[nodiscard]] Graph specialize(const Graph& source, std::span<const SizeSymbol> symbols);

/// What a user says about the symbols and the outputs of a graph, by their names.
struct GraphChoices {
  std::map<std::string, int64_t> fixed;  ///< These become constants, and are no symbols any more.
  std::map<std::string, int64_t> hints;
  std::vector<std::string> outputs;  ///< Those to keep, in their new order. With none, all stay.

  [[nodiscard]] bool empty() const { return fixed.empty() && hints.empty() && outputs.empty(); }
};

/// Declares `symbol` in `graph` with its chosen hint, or gives the constant that it is fixed to. A
/// value that the symbol does not allow is an `Error`.
Expr add_chosen_size(Graph& graph, SizeSymbol symbol, const GraphChoices& choices);
/// Refuses a choice for a size that is not among `names`.
void require_known_sizes(const GraphChoices& choices, std::span<const std::string> names);

[[nodiscard]] Graph specialize(Graph source, const GraphChoices& choices);

}  // namespace frit::impl
