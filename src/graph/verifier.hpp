// The typing rules of the primitives.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl {

struct Verified {
  TensorType type;
  std::vector<Requirement> requirements;  ///< What could not be proven about the sizes.
  std::vector<int> defined;               ///< The slots of the sizes that the node defines.
};

/// The type of `node` in `graph`, or an `Error` that names the op and its operands. Of `node.type`,
/// only what the operands leave open is read: a view's shape, a cast's type and so on.
[[nodiscard]] Verified verify(const Graph& graph, const Node& node);

/// For messages about a node that is being added: the current label and its primitive.
[[nodiscard]] std::string op_name(const Graph& graph, const Node& node);

/// Refuses a node that the next one may not use, since its subgraph has ended.
void verify_visible(const Graph& graph, NodeId id, std::string_view user);

/// Refuses an expression with a size that `graph` lacks or no longer knows, or an index that
/// `shape` lacks.
void verify_symbols(const Graph& graph, const Expr& expr, const Shape& shape,
                    std::string_view user);

/// Refuses a false `requirement`. Gives whether it remains to be checked at run time.
[[nodiscard]] bool is_undecided(const Requirement& requirement);

}  // namespace frit::impl
