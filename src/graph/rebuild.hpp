// The frame of a pass from a graph to a graph.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "graph/graph.hpp"

namespace frit::impl {

/// Adds to `result` what replaces the node `old` of the source graph, whose operands have become
/// `operands`, and returns it. Without an answer the node is copied, and its type follows from its
/// new operands. New nodes carry the old one's label.
using Rewrite = std::function<std::optional<NodeId>(Graph& result, NodeId old,
                                                    std::span<const NodeId> operands)>;

/// A graph with the sizes, requirements, inputs and outputs of `source`. `rewrite` sees, in order,
/// each node that an output depends on; the rest are dropped. An input arrives as its own operand,
/// already declared in `result`. What replaces an output must have its type.
[[nodiscard]] Graph rebuild(const Graph& source, const Rewrite& rewrite);

/// For a pass that looks further than a node's operands. `new_ids` is by node of the source.
using RewriteWithIds = std::function<std::optional<NodeId>(
    Graph& result, NodeId old, std::span<const NodeId> operands, std::span<const NodeId> new_ids)>;

[[nodiscard]] Graph rebuild(const Graph& source, const RewriteWithIds& rewrite);

/// The same, in any `order` of all the nodes that keeps the inputs' and puts operands first.
[[nodiscard]] Graph rebuild(const Graph& source, std::span<const NodeId> order,
                            const RewriteWithIds& rewrite);

/// `rebuild`, for a pass whose new views read nothing that the old ones did not. That may be harder
/// to prove of them, so the requirements that they would add are dropped.
template <class... Arguments>
[[nodiscard]] Graph rebuild_with_same_requirements(const Graph& source,
                                                   const Arguments&... arguments) {
  Graph result = rebuild(source, arguments...);
  result.truncate_requirements(source.requirements().size());
  return result;
}

}  // namespace frit::impl
