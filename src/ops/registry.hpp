// Ops by name: the one door through which the C API, the text form and Python build a graph.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::ops {

/// An integer or a size (a flag is 0 or 1), a list of those, a real number, or a word such as the
/// name of a type.
using Attribute = std::variant<Expr, std::vector<Expr>, double, std::string>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

[[nodiscard]] bool is_built_in(std::string_view name);

/// Adds the op called `name`, which is built in or a user's, to `graph` and gives its results. An
/// unknown op, or an attribute that is unknown, missing or of the wrong kind, is an `Error` that
/// names it.
[[nodiscard]] std::vector<NodeId> apply(Graph& graph, std::string_view name,
                                        std::span<const NodeId> operands,
                                        const Attributes& attributes);

}  // namespace frit::impl::ops
