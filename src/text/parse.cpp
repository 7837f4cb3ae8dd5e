#include "text/parse.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "symbolic/bounds.hpp"
#include "text/calls.hpp"
#include "text/expression.hpp"
#include "text/primitives.hpp"

namespace frit::impl::text {
namespace {

/// Reads a whole text, with a method for each kind of statement.
class Parser {
 public:
  Parser(std::string_view source, std::span<const prim::Constant> data)
      : tokens_(source), values_(data) {}

  Graph parse() && {
    skip_empty_lines();
    read_version();
    while (end_statement()) at_place(tokens_.peek().place, [&] { read_statement(); });
    graph_.set_label({});
    return std::move(graph_);
  }

 private:
  /// A name that a statement defines.
  struct Definition {
    Token name;
    std::optional<TensorType> type;
  };

  void skip_empty_lines() {
    while (tokens_.peek().kind == TokenKind::EndOfLine) tokens_.take();
  }

  /// Whether another statement follows.
  bool end_statement() {
    if (!tokens_.peek().ends_line()) tokens_.fail_expecting("the end of the line");
    skip_empty_lines();
    return tokens_.peek().kind != TokenKind::EndOfText;
  }

  void read_version() {
    if (!tokens_.accept("frit")) {
      tokens_.fail_expecting(fmt::format("'frit {}', which starts the text form", kVersion));
    }
    const Place place = tokens_.peek().place;
    const int64_t version = read_integer(tokens_);
    if (version != kVersion) {
      fail_at(place, "this is version {} of the text form; this Frit reads version {}", version,
              kVersion);
    }
  }

  // No keyword is reserved: what follows the first word tells a definition from a declaration.
  void read_statement() {
    graph_.set_label({});
    const Token& second = tokens_.peek(1);
    if (second.is("=") || second.is(":") || second.is(",") || second.is("@")) {
      read_definition();
    } else if (tokens_.accept("size")) {
      read_size();
    } else if (tokens_.accept("require")) {
      read_requirement();
    } else if (tokens_.accept("input")) {
      read_input();
    } else if (tokens_.accept("scalar")) {
      read_scalar();
    } else if (tokens_.accept("output")) {
      read_output();
    } else {
      tokens_.fail_expecting("'size', 'require', 'input', 'output', 'scalar' or 'NAME = ...'");
    }
  }

  void read_size() {
    SizeSymbol symbol{.name = tokens_.expect(TokenKind::Word, "the name of a size").text};
    const auto integer = [&](std::string_view name, int64_t& field) {
      return Option{name, [&] { field = read_integer(tokens_); }};
    };
    OptionReader(tokens_, "size",
                 {integer("min", symbol.min), integer("max", symbol.max),
                  integer("multiple", symbol.divisor), integer("hint", symbol.hint)})
        .read_all();
    graph_.add_size(std::move(symbol));
  }

  void read_requirement() {
    const Expr left = expressions().read();
    const Token relation = tokens_.peek();
    const bool at_least = relation.is(">=") || relation.is(">") || relation.is("==");
    const bool at_most = relation.is("<=") || relation.is("<") || relation.is("==");
    if (!at_least && !at_most) tokens_.fail_expecting("'<', '<=', '==', '>=' or '>'");
    tokens_.take();
    const Expr right = expressions().read();

    std::string message = fmt::format("{} {} {} does not hold", left, relation.text, right);
    const auto read_message = [&] {
      message = tokens_.expect(TokenKind::Quoted, "a message in quotes").text;
    };
    OptionReader(tokens_, "require", {{"message", read_message}}).read_all();
    const int64_t margin = relation.is("<") || relation.is(">") ? 1 : 0;
    if (at_least) graph_.add_requirement(left - right - margin, message);
    if (at_most) graph_.add_requirement(right - left - margin, message);
  }

  void read_input() {
    const Token name = read_name(tokens_);
    tokens_.expect(":");
    TensorType type = expressions().read_type();
    std::optional<Strides> strides;
    std::string device;
    OptionReader(tokens_, "input",
                 {strides_option(strides), {"device", [&] { device = read_name(tokens_).text; }}})
        .read_all();
    if (!strides) strides = contiguous_strides(type.shape);
    GraphInput input{.name = name.text, .strides = *std::move(strides), .device = device};
    values_.define(name, graph_.add_input(std::move(input), std::move(type)));
  }

  void read_scalar() {
    const Token name = read_name(tokens_);
    tokens_.expect(":");
    const DType type = parse_dtype(tokens_.expect(TokenKind::Word, "a type such as f32").text);
    const GraphInput input{.name = name.text, .is_scalar = true};
    values_.define(name, graph_.add_input(input, {type}));
  }

  void read_output() {
    const Token name = read_name(tokens_);
    graph_.set_label(name.text);
    const NodeId node = tokens_.accept("=") ? calls().read_single_result() : values_.find(name);
    std::optional<Strides> strides;
    std::optional<NodeId> reused;
    OptionReader(tokens_, "output",
                 {strides_option(strides), {"reuses", [&] { reused = values_.read(tokens_); }}})
        .read_all();
    if (!reused) {
      graph_.add_output(name.text, node, std::move(strides));
    } else if (!strides) {
      graph_.add_update(name.text, node, *reused);
    } else {
      fail_at(name.place, "an output that reuses an input has that input's strides");
    }
  }

  void read_definition() {
    std::vector<Definition> definitions{read_defined_name()};
    while (tokens_.accept(",")) definitions.push_back(read_defined_name());
    const Token& first = definitions.front().name;
    if (first.kind != TokenKind::Temporary) graph_.set_label(first.text);
    if (tokens_.accept("@")) graph_.set_label(read_name(tokens_).text);
    tokens_.expect("=");

    const Token op = tokens_.peek();
    const bool is_primitive = op.text.starts_with(kPrimitivePrefix) && tokens_.peek(1).is("(");
    const std::vector<NodeId> results =
        is_primitive && op.kind == TokenKind::Word
            ? std::vector{read_primitive(tokens_, graph_, values_, definitions.front().type)}
            : calls().read_results();
    if (results.size() != definitions.size()) {
      fail_at(op.place, "{} has {} results, but the statement names {}", op, results.size(),
              definitions.size());
    }
    for (size_t k = 0; k < results.size(); ++k) define(definitions[k], results[k]);
  }

  Definition read_defined_name() {
    Definition definition{.name = Values::read_reference(tokens_)};
    if (tokens_.accept(":")) definition.type = expressions().read_type();
    return definition;
  }

  void define(const Definition& definition, NodeId node) {
    const TensorType& actual = graph_[node].type;
    if (const std::optional<TensorType>& declared = definition.type) {
      if (declared->dtype != actual.dtype ||
          !std::ranges::equal(declared->shape, actual.shape, provably_equal)) {
        fail_at(definition.name.place, "{} is declared as {}, but is {}", definition.name,
                *declared, actual);
      }
    }
    values_.define(definition.name, node);
  }

  Option strides_option(std::optional<Strides>& strides) {
    return {"strides", [&] { strides = expressions().read_list(); }};
  }

  ExpressionReader expressions() { return {tokens_, graph_}; }
  CallReader calls() { return {tokens_, graph_, values_}; }

  Tokens tokens_;
  Graph graph_;
  Values values_;
};

}  // namespace

Graph parse(std::string_view source, std::span<const prim::Constant> data) {
  return Parser(source, data).parse();
}

Expr parse_size(std::string_view source, const Graph& graph) {
  try {
    Tokens tokens(source);
    Expr size = ExpressionReader(tokens, graph).read();
    tokens.expect(TokenKind::EndOfText, "an operator");
    return size;
  } catch (const Error& error) {
    fail(Status::InvalidArguments, "in the size {}: {}", quote(source), error.what());
  }
}

}  // namespace frit::impl::text
