// Writes the text form, which docs/text-form.md describes.
#pragma once

#include <functional>
#include <string>

#include "graph/graph.hpp"

namespace frit::impl::text {

/// Keeps the elements of a constant outside the text, and gives the number that stands for them.
using StoreData = std::function<int(const prim::Constant&)>;

/// The graph in primitives, without the nodes that no output needs. Parsing the result and printing
/// it again gives the same text.
[[nodiscard]] std::string print(const Graph& graph, const StoreData& store = {});

}  // namespace frit::impl::text
