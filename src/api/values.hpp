// Between the values of the C API and the nodes of a graph.
#pragma once

#include <limits>

#include "api/handles.hpp"
#include "support/error.hpp"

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

}  // namespace frit::impl::api
