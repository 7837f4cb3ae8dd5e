// One node of an ONNX graph as its op sees it: operands, attributes, and the values of operands.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onnx/answers.hpp"
#include "onnx/datum.hpp"
#include "onnx/known.hpp"
#include "onnx/model.hpp"
#include "onnx/reading.hpp"
#include "ops/value.hpp"
#include "support/error.hpp"

namespace frit::impl::onnx {

using namespace ops;

using Values = std::vector<Value>;
using Integers = std::vector<int64_t>;

/// Thrown for a value that decides the graph's form and is not known. The import then starts again
/// with more of the inputs fixed, if it can.
struct Undecided {
  NodeId node = 0;
  std::string user;   ///< The ONNX node that needs it.
  std::string cause;  ///< Why it must be known, unless that is plain.
};

/// What all the nodes of one attempt at an import share.
struct Choices {
  Answers answers;
  Reading reading;
};

[[nodiscard]] Value constant_of(Graph& graph, const TensorProto& tensor);

class Use {
 public:
  /// Imports a graph that sees the names around the node, and gives its outputs.
  using Inliner = std::function<Data(const GraphProto& body, const Data& inputs)>;

  struct Context {
    Graph& graph;
    Known& known;
    Choices& choices;
    int64_t opset;
    Inliner inline_graph;
  };

  Use(Context context, const NodeProto& node, const AttributeProtos& attributes, Data operands)
      : context_(std::move(context)),
        node_(node),
        attributes_(attributes),
        operands_(std::move(operands)) {}

  [[nodiscard]] Graph& graph() const { return context_.graph; }
  [[nodiscard]] int64_t opset() const { return context_.opset; }
  [[nodiscard]] size_t output_count() const { return node_.outputs.size(); }
  [[nodiscard]] bool wants_output(size_t position) const;

  /// An operand of any kind.
  [[nodiscard]] const Datum& datum(size_t position) const;
  [[nodiscard]] Data data(size_t first) const;
  /// An operand that is left out, or is no tensor, is an `Error`.
  [[nodiscard]] Value operator[](size_t position) const;
  [[nodiscard]] std::optional<Value> optional(size_t position) const;
  [[nodiscard]] Values operands(size_t first = 0) const;
  /// The operand, which must have a rank in [least, most].
  [[nodiscard]] Value ranked(size_t position, int least, int most = kMaxRank) const;

  /// Whether its elements follow from constants and from sizes.
  [[nodiscard]] bool is_known(Value value) const {
    return context_.known.find(value.id()) != nullptr;
  }
  // The elements of a value, or `Undecided`. Only `sizes` may depend on the graph's sizes, or on
  // data, which the run then reads.
  [[nodiscard]] Shape sizes(Value value) const;
  [[nodiscard]] std::vector<Scalar> numbers(Value value) const;
  [[nodiscard]] Integers integers(Value value) const;
  // Likewise for a value of one element.
  [[nodiscard]] Expr size(Value value) const;
  [[nodiscard]] Scalar number(Value value) const;
  /// The size of `value` along `axis`, or `Undecided` if it is symbolic.
  [[nodiscard]] int64_t static_size(Value value, int axis) const;

  /// `ops::holds`, for a question that has no usual answer but the one at the hints. If an import
  /// without a call fails, it tries the other.
  [[nodiscard]] bool decide(const Expr& nonnegative, std::string_view fact) const;
  /// A size that is 1 if `flag`, a bool of one element, holds, and else 0.
  [[nodiscard]] Expr truth_of(Value flag) const;

  /// A list that is an attribute in older opsets, and the operand `position` in newer ones.
  [[nodiscard]] std::optional<Shape> sizes_at(size_t position, std::string_view name);
  [[nodiscard]] std::optional<Axes> axes_at(size_t position);

  /// Null if it is missing. One of another kind is an `Error`.
  template <class T>
  [[nodiscard]] const T* find(std::string_view name) {
    const auto found = attributes_.find(name);
    if (found == attributes_.end()) return nullptr;
    read_.insert(found->first);
    require(std::holds_alternative<T>(found->second), Status::InvalidGraphOp,
            "attribute '{}' is of the wrong kind", name);
    return &std::get<T>(found->second);
  }
  /// Without a `fallback`, a missing attribute is an `Error`.
  template <class T>
  [[nodiscard]] T get(std::string_view name, std::optional<T> fallback = {}) {
    if (const T* value = find<T>(name)) return *value;
    if (!fallback) fail(Status::InvalidGraphOp, "attribute '{}' is missing", name);
    return *std::move(fallback);
  }
  [[nodiscard]] int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false);
  [[nodiscard]] double real(std::string_view name, std::optional<double> fallback = {});
  [[nodiscard]] Integers list(std::string_view name, std::optional<Integers> fallback = {});
  /// Nothing if it is missing or 0.
  [[nodiscard]] std::optional<DType> type(std::string_view name);
  /// The position of a word among `words`. The first is the default.
  [[nodiscard]] size_t word(std::string_view name, std::span<const std::string_view> words);
  /// The meaning of a word. The first of `choices` is the default.
  template <class T>
  [[nodiscard]] T choice(std::string_view name,
                         std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::vector<std::string_view> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    return choices.begin()[word(name, words)].second;
  }
  /// The graph that an attribute holds.
  [[nodiscard]] const GraphProto& subgraph(std::string_view name);
  /// Imports it, and gives its outputs.
  [[nodiscard]] Data inline_subgraph(std::string_view name, const Data& inputs) {
    return context_.inline_graph(subgraph(name), inputs);
  }
  /// Undoes what the node has added to the graph since `mark`.
  void roll_back(const Graph::Mark& mark);

  /// What the op of that name gives for other operands. Unless they are given, it has the node's
  /// attributes and opset.
  [[nodiscard]] Values build_as(std::string_view op,
                                const std::vector<std::optional<Value>>& operands,
                                const std::optional<AttributeProtos>& attributes = {},
                                std::optional<int64_t> opset = {});

  /// Accepts attributes that change nothing here.
  void ignore(std::initializer_list<std::string_view> names);
  /// Refuses the attributes that the op has not looked at, since they might change its meaning.
  void require_all_read() const;

 private:
  [[nodiscard]] const Elements& elements(Value value) const;

  Context context_;
  const NodeProto& node_;
  const AttributeProtos& attributes_;
  Data operands_;
  std::string label_ = graph().current_label();
  std::set<std::string_view> read_;
};

}  // namespace frit::impl::onnx
