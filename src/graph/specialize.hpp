// The same graph for a narrower class of sizes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "graph/graph.hpp"

namespace frit::impl {

/// `source` with `symbols` in place of its own of the same names. Each allows no value that the old
/// one refuses. One that allows a single value stays declared, but is a constant wherever it is
/// used.
[[nodiscard]] Graph specialize(const Graph& source, std::span<const SizeSymbol> symbols);

/// What a user says about the symbols of a graph, by their names.
struct SizeChoices {
  std::map<std::string, int64_t> fixed;  ///< These become constants, and are no symbols any more.
  std::map<std::string, int64_t> hints;

  [[nodiscard]] bool empty() const { return fixed.empty() && hints.empty(); }
};

/// Declares `symbol` in `graph` with its chosen hint, or gives the constant that it is fixed to. A
/// value that the symbol does not allow is an `Error`.
Expr add_chosen_size(Graph& graph, SizeSymbol symbol, const SizeChoices& choices);
/// Refuses a choice for a size that is not among `names`.
void require_known_sizes(const SizeChoices& choices, std::span<const std::string> names);

[[nodiscard]] Graph specialize(const Graph& source, const SizeChoices& choices);

}  // namespace frit::impl
