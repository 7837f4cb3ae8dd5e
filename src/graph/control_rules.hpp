// The typing rules of the primitives of control.hpp.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/verifier.hpp"

namespace frit::impl {

/// `verify`, for a node that `is_control`.
[[nodiscard]] Verified verify_control(const Graph& graph, const Node& node);

/// Refuses a graph with a branch or a loop that has no end.
void require_closed(const Graph& graph);

/// The operands of an `EndLoop`, by their roles.
struct LoopParts {
  NodeId opener = 0;
  std::span<const NodeId> carried;
  std::span<const NodeId> next;
  std::span<const NodeId> stacked;
};

[[nodiscard]] LoopParts loop_parts(const Node& end);
/// The `Carried` nodes of `loop`, in order.
[[nodiscard]] std::vector<NodeId> carried_by(const Graph& graph, NodeId loop);

/// What is known of a result before its subgraphs run. A size that is missing takes a new symbol.
struct ResultOutline {
  DType dtype = DType::F32;
  std::vector<std::optional<Expr>> sizes;
};

[[nodiscard]] int result_count(const Node& end);
/// `end` is an `EndBranch`, an `EndLoop` or a `Call` that the next node of `graph` may use.
[[nodiscard]] ResultOutline result_outline(const Graph& graph, NodeId end, int position);

/// The slot of the size along `axis` of the node `id`, if that node defines it.
[[nodiscard]] std::optional<int> size_defined_along(const Graph& graph, NodeId id, size_t axis);

}  // namespace frit::impl
