// Writes the text form, which docs/text-form.md describes.
#pragma once

#include <string>

#include "graph/graph.hpp"

namespace frit::impl::text {

/// The graph in primitives. Nothing is lost: parsing the result and printing again gives it back.
[[nodiscard]] std::string print(const Graph& graph);

}  // namespace frit::impl::text
