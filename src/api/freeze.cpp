#include "api/freeze.hpp"

#include <vector>

#include "api/host_copy.hpp"
#include "support/error.hpp"

namespace frit::impl::api {
namespace {

NodeId add_frozen(Graph& graph, const std::string& name, const TensorType& type,
                  const TensorRef& tensor) {
  const TensorType given{tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}};
  require(given == type, given.dtype == type.dtype ? Status::InvalidShape : Status::InvalidDataType,
          "input '{}' is {}, so it cannot be frozen to a tensor that is {}", name, type, given);
  const reference::HostTensor dense = dense_copy(tensor);
  graph.set_label(name);
  return graph.constant(type, {dense.bytes().begin(), dense.bytes().end()});
}

}  // namespace

Graph freeze(const Graph& source, const std::map<std::string, Tensor>& frozen) {
  Graph result;
  for (const SizeSymbol& symbol : source.sizes()) result.add_size(symbol);
  for (const auto& [nonnegative, message] : source.requirements()) {
    result.add_requirement(nonnegative, message);
  }
  std::vector<NodeId> new_ids;
  for (NodeId id = 0; id < source.node_count(); ++id) {
    Node node = source[id];
    result.set_label(source.label(id));
    if (const auto* port = node.as<prim::Input>()) {
      const GraphInput& input = source.inputs()[port->position];
      const auto tensor = frozen.find(input.name);
      new_ids.push_back(tensor == frozen.end()
                            ? result.add_input(input, node.type)
                            : add_frozen(result, input.name, node.type, tensor->second.ref()));
    } else {
      for (NodeId& operand : node.operands) operand = new_ids[operand];
      new_ids.push_back(result.add(node.primitive, node.operands, node.type));
    }
  }
  for (const GraphOutput& output : source.outputs()) {
    if (!output.reuses) {
      result.add_output(output.name, new_ids[output.node], output.strides);
      continue;
    }
    const GraphInput& reused = source.inputs()[*output.reuses];
    require(!frozen.contains(reused.name), Status::InvalidGraph,
            "input '{}' cannot be frozen: an output is written into it", reused.name);
    result.add_update(output.name, new_ids[output.node], new_ids[reused.node]);
  }
  return result;
}

}  // namespace frit::impl::api
