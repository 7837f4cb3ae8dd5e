// Reads the text form, which docs/text-form.md describes.
#pragma once

#include <span>
#include <string_view>

#include "graph/graph.hpp"

namespace frit::impl::text {

/// Any fault is an `Error` whose message starts with its place, as in "line 3, column 14: ".
/// `data` holds the elements that `print` kept outside the text, by number.
[[nodiscard]] Graph parse(std::string_view source, std::span<const prim::Constant> data = {});

/// Reads one expression of the sizes of `graph`, such as "2*n + 1". A fault gives its column.
[[nodiscard]] Expr parse_size(std::string_view source, const Graph& graph);

}  // namespace frit::impl::text
