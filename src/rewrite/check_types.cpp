#include "rewrite/check_types.hpp"

#include <vector>

#include "support/error.hpp"
#include "target/type_support.hpp"

namespace frit::impl {
namespace {

/// Whether the node does more with its first operand's type than move or cast it.
bool computes(const Node& node) {
  if (const auto* map = node.as<prim::Map>()) return info(map->op).operands != Operands::Any;
  if (const auto* scatter = node.as<prim::Scatter>()) return scatter->combine.has_value();
  return !node.operands.empty() && !node.is<prim::View>() && !node.is<prim::Concat>() &&
         !node.is<prim::Gather>();
}

}  // namespace

void check_types(const Graph& graph, const Target& target) {
  const std::vector<bool> live = graph.live_nodes();
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!live[id]) continue;
    const Node& node = graph[id];
    require(type_support(*target.row, node.type.dtype) != TypeSupport::Unsupported,
            Status::InvalidDataType, "{}: the target {} does not support {}", graph.name_of(id),
            target.name, node.type.dtype);
    if (!computes(node)) continue;
    const DType operand = graph[node.operands.front()].type.dtype;
    require(type_support(*target.row, operand) >= TypeSupport::Emulated, Status::InvalidDataType,
            "{}: the target {} can store and cast {}, but not compute with it", graph.name_of(id),
            target.name, operand);
  }
}

}  // namespace frit::impl
