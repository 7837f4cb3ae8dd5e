#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "text/values.hpp"

namespace frit::impl::text {

/// In the axes of a gather or a scatter, the spelling of `prim::kIndexed`.
inline constexpr std::string_view kIndexedAxis = "indexed";

/// Reads a call such as `prim.view(x, map=[i1, i0])` and adds its node. `declared` is the type that
/// the statement gives its result, which some primitives need.
[[nodiscard]] NodeId read_primitive(Tokens& tokens, Graph& graph, const Values& values,
                                    const std::optional<TensorType>& declared);

}  // namespace frit::impl::text
