#include "text/calls.hpp"

#include <optional>

#include "text/expression.hpp"

namespace frit::impl::text {
namespace {

bool is_real_number(const Token& token) {
  const bool has_fraction = token.text.find_first_of(".eE") != std::string::npos;
  const bool is_decimal = token.kind == TokenKind::Number && !token.text.starts_with("0x");
  return (is_decimal && has_fraction) || token.is("inf") || token.is("nan");
}

}  // namespace

std::vector<NodeId> CallReader::read_results() {
  if (at_call()) return read_call();
  if (starts_literal(tokens_.peek())) {
    fail_at(tokens_.peek().place, "a number on its own needs a type, as in f32(1)");
  }
  return {values_.read(tokens_)};
}

NodeId CallReader::read_single_result() {
  const Token first = tokens_.peek();
  const std::vector<NodeId> results = read_results();
  if (results.size() != 1) {
    fail_at(first.place, "{} gives {} results where one is needed", first.text, results.size());
  }
  return results.front();
}

std::vector<NodeId> CallReader::read_call() {
  const Token op = tokens_.take();
  if (op.text.starts_with(kPrimitivePrefix)) {
    fail_at(op.place, "a primitive needs a statement of its own, with one result");
  }
  if (const std::optional<DType> type = find_dtype(op.text)) return {read_typed_scalar(*type)};
  std::vector<Operand> operands;
  ops::Attributes attributes;
  tokens_.read_list("(", ")", [&] {
    if (tokens_.at_option()) {
      read_attribute(attributes);
    } else {
      operands.push_back(read_operand());
    }
  });
  return at_place(op.place,
                  [&] { return ops::apply(graph_, op.text, give_types(operands), attributes); });
}

NodeId CallReader::read_typed_scalar(DType type) {
  if (is_complex(type)) return graph_.fill(read_scalar(tokens_, type), {});
  tokens_.expect("(");
  const Scalar value = to_scalar(read_literal(tokens_), type);
  tokens_.expect(")");
  return graph_.fill(value, {});
}

CallReader::Operand CallReader::read_operand() {
  if (starts_literal(tokens_.peek())) return read_literal(tokens_);
  if (!at_call()) return values_.read(tokens_);
  const std::string outer_label = graph_.current_label();
  graph_.set_label(inner_label(tokens_.peek().text));
  const NodeId result = read_single_result();
  graph_.set_label(outer_label);
  return result;
}

void CallReader::read_attribute(ops::Attributes& attributes) {
  const Token name = tokens_.take();
  tokens_.expect("=");
  const bool added = attributes.emplace(name.text, read_attribute_value()).second;
  if (!added) fail_at(name.place, "{} is given twice", name);
}

ops::Attribute CallReader::read_attribute_value() {
  ExpressionReader expressions(tokens_, graph_);
  const Token next = tokens_.peek();
  if (next.is("[")) return expressions.read_list();
  if (next.kind == TokenKind::Quoted) return tokens_.take().text;
  if (next.kind == TokenKind::Word && graph_.find_size(next.text)) return expressions.read();
  if (next.is("true") || next.is("false")) return Expr(tokens_.take().is("true") ? 1 : 0);
  if (is_real_number(tokens_.peek(next.is("-") ? 1 : 0))) {
    return to_scalar(read_literal(tokens_), DType::F64).to_double();
  }
  const bool stands_alone = tokens_.peek(1).is(",") || tokens_.peek(1).is(")");
  if (next.kind == TokenKind::Word && stands_alone) return tokens_.take().text;
  return expressions.read();
}

// A number takes the type of the first tensor that is not a mask.
std::vector<NodeId> CallReader::give_types(const std::vector<Operand>& operands) {
  DType type = DType::Bool;
  for (const Operand& operand : operands) {
    const NodeId* node = std::get_if<NodeId>(&operand);
    if (node != nullptr && type == DType::Bool) type = graph_[*node].type.dtype;
  }
  std::vector<NodeId> nodes;
  for (const Operand& operand : operands) {
    const Literal* literal = std::get_if<Literal>(&operand);
    if (literal == nullptr) {
      nodes.push_back(std::get<NodeId>(operand));
    } else if (type != DType::Bool || literal->text == "true" || literal->text == "false") {
      nodes.push_back(graph_.fill(to_scalar(*literal, type), {}));
    } else {
      fail_at(literal->place, "no other operand gives {0} a type; write one, as in f32({0})",
              literal->text);
    }
  }
  return nodes;
}

std::string CallReader::inner_label(const std::string& op) {
  if (label_.empty()) return label_;
  const int count = ++inner_calls_[op];
  return count == 1 ? fmt::format("{}.{}", label_, op) : fmt::format("{}.{}.{}", label_, op, count);
}

}  // namespace frit::impl::text
