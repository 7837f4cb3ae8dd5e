// Between the values of the C API and the nodes of a graph.
#pragma once

#include <limits>

#include "api/handles.hpp"
#include "support/error.hpp"
#include "text/parse.hpp"

namespace frit::impl::api {

[[nodiscard]] inline frit_value_t to_value(const frit_graph& owner, NodeId node) {
  return (frit_value_t{owner.serial} << std::numeric_limits<NodeId>::digits) | node;
}

[[nodiscard]] inline NodeId to_node(const frit_graph& owner, frit_value_t value) {
  const auto node = static_cast<NodeId>(value);
  require(value == to_value(owner, node) && node < owner.graph.node_count(),
          Status::InvalidArguments, "a value does not belong to this graph");
  return node;
}

[[nodiscard]] inline Expr to_expr(const Graph& graph, const frit_dim_t& dim) {
  return dim.expression == nullptr ? dim.value : text::parse_size(dim.expression, graph);
}

[[nodiscard]] inline std::vector<Expr> to_exprs(const Graph& graph,
                                                std::span<const frit_dim_t> dims) {
  std::vector<Expr> exprs;
  for (const frit_dim_t& dim : dims) exprs.push_back(to_expr(graph, dim));
  return exprs;
}

}  // namespace frit::impl::api
