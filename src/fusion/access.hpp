// Pushing index maps from consumers to producers.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::fusion {

/// Which element of a node is needed at each point of a group's domain.
struct Access {
  Index index;
  /// The element is only needed, and `index` only valid, where none of these is negative.
  std::vector<Expr> guards;

  auto operator<=>(const Access&) const = default;
};

/// An operand, and the conditions under which its element is the user's result.
struct Alternative {
  NodeId operand = 0;
  Access access;
  std::vector<Expr> conditions;
  Expr reached;  ///< Of a concat: not negative from this part on.
};

/// The source of a view, or the parts of a concat. Those that are provably never read are left out.
[[nodiscard]] std::vector<Alternative> alternatives(const Graph& graph, const Node& node,
                                                    const Access& access);

/// Where a gather reads, given the values that its index operands hold.
[[nodiscard]] Access indexed_access(std::span<const int> axes, const Shape& indexed,
                                    const Access& access, std::span<const Expr> loaded);

/// The axes of the indexed tensor that index operands address, in the operands' order.
[[nodiscard]] std::vector<int> indexed_axes(std::span<const int> axes);

/// Where the columns start among the axes of a contraction's result.
[[nodiscard]] size_t first_column_axis(const Graph& graph, const Node& contract);
/// The indices of a contraction's operands for the result's `index`, at `position` in its depth.
[[nodiscard]] std::array<Index, 2> factor_indices(const Graph& graph, const Node& contract,
                                                  const Index& index, const Index& position);

/// The sizes of the operand's axes that a reduction, a contraction, a scan or a sort runs along.
[[nodiscard]] Shape reduced_extents(const Graph& graph, const Node& reduce);
/// The operand's index for the result's `index`, at `position` among the reduced axes.
[[nodiscard]] Index reduced_index(const Node& reduce, const Index& index, const Index& position);
/// One access per reduced element, in row-major order. The extents are static.
[[nodiscard]] std::vector<Access> unrolled_accesses(const Graph& graph, const Node& reduce,
                                                    const Access& access);

}  // namespace frit::impl::fusion
