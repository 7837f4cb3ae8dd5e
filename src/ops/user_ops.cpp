#include "ops/user_ops.hpp"

namespace frit::impl::ops {

std::vector<Value> call_user_op(Graph& graph, const std::string& name,
                                std::span<const Value> operands, UserAttributes attributes) {
  std::vector<TensorType> given;
  for (const Value operand : operands) given.push_back({operand.dtype(), operand.shape()});
  const std::vector<TensorType> types = user_op_named(name).rule->apply(graph, given, attributes);
  const NodeId call = graph.add(prim::Call{name, std::move(attributes), types}, ids_of(operands));
  std::vector<Value> results;
  for (int position = 0; const TensorType& type : types) {
    results.emplace_back(graph, graph.add(prim::Result{position++}, {call}, type));
  }
  return results;
}

}  // namespace frit::impl::ops
