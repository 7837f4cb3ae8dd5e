// Writes the text form, which docs/text-form.md describes.
#pragma once

#include <string>

#include "graph/graph.hpp"

namespace frit::impl::text {

/// The graph in primitives, without the nodes that no output needs. Parsing the result and printing
/// it again gives the same text.
[[nodiscard]] std::string print(const Graph& graph);

}  // namespace frit::impl::text
