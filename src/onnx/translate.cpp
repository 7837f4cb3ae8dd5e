#include "onnx/translate.hpp"

#include <unordered_map>

#include "onnx/table.hpp"
#include "onnx/user_ops.hpp"

namespace frit::impl::onnx {
namespace {

// Functions that call each other, and loops, can make much from a small file.
constexpr int kMaxCallDepth = 64;
constexpr int64_t kMaxSteps = 1'000'000;
constexpr int64_t kMaxSizeComplexity = 1000;

/// The names that a graph or a function's body sees.
struct Scope {
  const Scope* outer = nullptr;
  const AttributeProtos* call = nullptr;  ///< The attributes of the function's call.
  int64_t opset = 0;
  std::string prefix;  ///< Of labels: the names of the calls that led here.
  int depth = 0;
  std::unordered_map<std::string_view, Datum> values;

  [[nodiscard]] Datum find(const std::string& name) const {
    if (name.empty()) return {};
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->values.find(name);
      if (found != scope->values.end()) return found->second;
    }
    fail(Status::InvalidGraph, "'{}' is used, but no input, initializer or node gives it", name);
  }

  [[nodiscard]] AttributeProtos resolve(const AttributeProtos& attributes) const {
    AttributeProtos resolved;
    for (const auto& [name, value] : attributes) {
      const auto* reference = std::get_if<AttributeReference>(&value);
      if (reference == nullptr) {
        resolved.emplace(name, value);
      } else if (call != nullptr && call->contains(reference->name)) {
        resolved.emplace(name, call->at(reference->name));
      }
    }
    return resolved;
  }
};

/// An `Error` that already names its node.
struct NodeError : Error {
  using Error::Error;
};

class Translator {
 public:
  Translator(const ModelProto& model, Graph& graph, Choices& choices)
      : model_(model), graph_(graph), known_(graph), choices_(choices) {}

  Data run(const GraphProto& body, Scope scope, const Data& inputs) {
    require(scope.depth <= kMaxCallDepth, Status::InvalidGraph,
            "functions and subgraphs nest more than {} deep", kMaxCallDepth);
    require(inputs.size() <= body.inputs.size(), Status::InvalidGraph,
            "{} inputs are given to a body that takes {}", inputs.size(), body.inputs.size());
    take_steps(1 + body.inputs.size() + body.initializers.size() + body.outputs.size());
    for (size_t position = 0; const ValueInfoProto& input : body.inputs) {
      scope.values[input.name] = position < inputs.size() ? inputs[position] : Datum();
      ++position;
    }
    for (const TensorProto& tensor : body.initializers) scope.values[tensor.name] = add(tensor);
    for (const NodeProto& node : body.nodes) add(node, scope);
    Data outputs;
    for (const ValueInfoProto& output : body.outputs) outputs.push_back(scope.find(output.name));
    return outputs;
  }

 private:
  void take_steps(size_t count) {
    steps_ += static_cast<int64_t>(count);
    require(steps_ <= kMaxSteps, Status::InvalidGraph,
            "the model is too large once its functions and loops are written out");
  }

  Value add(const TensorProto& tensor) {
    graph_.set_label(tensor.name);
    try {
      return known_.simplest(constant_of(graph_, tensor));
    } catch (const Error& error) {
      fail(error.status(), "initializer '{}': {}", tensor.name, error.what());
    }
  }

  void add(const NodeProto& node, Scope& scope) {
    const std::string label = scope.prefix + node.name;
    const auto user = [&] { return fmt::format("{} node '{}'", node.op, label); };
    try {
      take_steps(1 + node.inputs.size() + node.outputs.size());
      graph_.set_label(label);
      const Data results = results_of(node, scope);
      for (size_t position = 0; position < node.outputs.size(); ++position) {
        if (node.outputs[position].empty()) continue;
        require(position < results.size(), Status::Unimplemented, "output {} is not supported",
                position);
        scope.values[node.outputs[position]] = checked(results[position]);
      }
    } catch (Undecided& undecided) {
      if (undecided.user.empty()) undecided.user = user();
      throw;
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      std::string_view cause = error.what();
      if (cause.starts_with(label + ": ")) cause.remove_prefix(label.size() + 2);
      const bool is_reserved = error.status() == Status::InvalidArguments;
      throw NodeError(is_reserved ? Status::InvalidGraphOp : error.status(),
                      fmt::format("{}: {}", user(), cause));
    }
  }

  Datum checked(const Datum& result) {
    const auto* tensor = std::get_if<Value>(&result);
    if (const auto* sequence = std::get_if<Sequence>(&result)) take_steps(sequence->listed.size());
    if (tensor == nullptr) return result;
    for (const Expr& size : tensor->shape()) {
      require(size.complexity() <= kMaxSizeComplexity, Status::InvalidShape,
              "a size of its result is too long a formula");
    }
    return known_.simplest(*tensor);
  }

  Data results_of(const NodeProto& node, const Scope& scope) {
    Data operands;
    for (const std::string& name : node.inputs) operands.push_back(scope.find(name));
    AttributeProtos attributes = scope.resolve(node.attributes);
    const std::string label = graph_.current_label();
    const auto run_inner = [&](const GraphProto& body, Scope inner, const Data& inputs) {
      inner.depth = scope.depth + 1;
      Data results = run(body, std::move(inner), inputs);
      graph_.set_label(label);
      return results;
    };
    if (const auto found = model_.functions.find(node.op); found != model_.functions.end()) {
      const FunctionProto& function = found->second;
      attributes.insert(function.defaults.begin(), function.defaults.end());
      const int64_t opset = function.opset.value_or(scope.opset);
      return run_inner(function.body, {nullptr, &attributes, opset, label + "/"}, operands);
    }
    const OpRow* row = find_row(node.op);
    if (row == nullptr) return import_user_op(graph_, node.op, std::move(operands), attributes);
    require(operands.size() <= row->most_inputs, Status::Unimplemented,
            "it has {} inputs, and at most {} are supported", operands.size(), row->most_inputs);
    const auto inline_graph = [&](const GraphProto& body, const Data& inputs) {
      return run_inner(body, {&scope, scope.call, scope.opset, scope.prefix}, inputs);
    };
    Use use({graph_, known_, choices_, scope.opset, inline_graph}, node, attributes,
            std::move(operands));
    Data results = row->apply(use);
    use.require_all_read();
    return results;
  }

  const ModelProto& model_;
  Graph& graph_;
  Known known_;
  Choices& choices_;
  int64_t steps_ = 0;
};

}  // namespace

Values translate(const ModelProto& model, Graph& graph, const Values& inputs, Choices& choices) {
  const Data outputs =
      Translator(model, graph, choices)
          .run(model.graph, {.opset = model.opset}, {inputs.begin(), inputs.end()});
  graph.set_label("");
  for (size_t position = 0; position < outputs.size(); ++position) {
    require(std::holds_alternative<Value>(outputs[position]), Status::Unimplemented,
            "output '{}' is {}, and only tensors are supported", model.graph.outputs[position].name,
            describe(outputs[position]));
  }
  return tensors_of(outputs);
}

}  // namespace frit::impl::onnx
