#include "graph/rebuild.hpp"

#include <numeric>
#include <vector>

#include "support/error.hpp"

namespace frit::impl {
namespace {

void copy_outputs(const Graph& source, std::span<const NodeId> new_ids, Graph& result) {
  for (const GraphOutput& output : source.outputs()) {
    const NodeId node = new_ids[output.node];
    invariant(result[node].type == source[output.node].type, "a pass changed an output's type");
    if (output.reuses) {
      result.add_update(output.name, node, result.inputs()[*output.reuses].node);
    } else {
      result.add_output(output.name, node, output.strides);
    }
  }
}

}  // namespace

Graph rebuild(const Graph& source, const Rewrite& rewrite) {
  return rebuild(
      source, [&](Graph& result, NodeId old, std::span<const NodeId> operands,
                  std::span<const NodeId> /*new_ids*/) { return rewrite(result, old, operands); });
}

Graph rebuild(const Graph& source, const RewriteWithIds& rewrite) {
  std::vector<NodeId> order(source.node_count());
  std::iota(order.begin(), order.end(), 0);
  return rebuild(source, order, rewrite);
}

Graph rebuild(const Graph& source, std::span<const NodeId> order, const RewriteWithIds& rewrite) {
  Graph result;
  for (const SizeSymbol& symbol : source.sizes()) result.add_size(symbol);
  for (const auto& [nonnegative, message] : source.requirements()) {
    result.add_requirement(nonnegative, message);
  }
  const std::vector<bool> live = source.live_nodes();
  std::vector<NodeId> new_ids(source.node_count());
  for (const NodeId id : order) {
    const Node& node = source[id];
    result.set_label(source.label(id));
    if (const auto* input = node.as<prim::Input>()) {
      const NodeId declared = result.add_input(source.inputs()[input->position], node.type);
      if (live[id]) new_ids[id] = rewrite(result, id, {&declared, 1}, new_ids).value_or(declared);
    } else if (live[id]) {
      std::vector<NodeId> operands;
      for (const NodeId operand : node.operands) operands.push_back(new_ids[operand]);
      const std::optional<NodeId> replaced = rewrite(result, id, operands, new_ids);
      new_ids[id] = replaced ? *replaced : result.add(node.primitive, operands, node.type);
    }
  }
  result.set_label("");
  copy_outputs(source, new_ids, result);
  return result;
}

}  // namespace frit::impl
