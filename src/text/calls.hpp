// Calls of the registry's ops, as in `softmax(mul(x, 0.125), axis=-1)`.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.hpp"
#include "ops/registry.hpp"
#include "text/values.hpp"

namespace frit::impl::text {

/// Reads the right side of one statement, and adds its nodes under the graph's current label.
class CallReader {
 public:
  CallReader(Tokens& tokens, Graph& graph, const Values& values)
      : tokens_(tokens), graph_(graph), values_(values) {}

  /// The results of a call, or the one tensor that a name stands for.
  [[nodiscard]] std::vector<NodeId> read_results();
  [[nodiscard]] NodeId read_single_result();

 private:
  using Operand = std::variant<NodeId, Literal>;

  bool at_call() { return tokens_.peek().kind == TokenKind::Word && tokens_.peek(1).is("("); }
  std::vector<NodeId> read_call();
  NodeId read_typed_scalar(DType type);
  Operand read_operand();
  void read_attribute(ops::Attributes& attributes);
  ops::Attribute read_attribute_value();
  [[nodiscard]] std::vector<NodeId> give_types(const std::vector<Operand>& operands);
  [[nodiscard]] std::string inner_label(const std::string& op);

  Tokens& tokens_;
  Graph& graph_;
  const Values& values_;
  std::string label_ = graph_.current_label();
  std::map<std::string, int> inner_calls_;  ///< How often each op has been an operand.
};

}  // namespace frit::impl::text
