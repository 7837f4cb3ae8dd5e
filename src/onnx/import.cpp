#include "onnx/import.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "onnx/translate.hpp"

namespace frit::impl::onnx {
namespace {

// Typical values of a size without an example: a batch, and any other.
constexpr int64_t kLeadingSizeHint = 1;
constexpr int64_t kSizeHint = 128;

/// What is taken from the examples.
struct Fixed {
  std::set<std::string> inputs;
  bool sizes = false;
};

/// A name for a new size of `graph` that resembles `name`, which may be any text.
std::string size_name(const Graph& graph, std::string name) {
  const auto is_foreign = [](unsigned char c) { return c >= 128 || std::isalnum(c) == 0; };
  std::ranges::replace_if(name, is_foreign, '_');
  const bool is_index = name.find_first_not_of("0123456789", 1) == std::string::npos;
  const bool is_reserved = name == "min" || name == "max" || (name.front() == 'i' && is_index);
  if (is_reserved || std::isdigit(name.front()) != 0) name.insert(0, "_");
  return graph.find_size(name) ? size_name(graph, fmt::format("{}_{}", name, graph.sizes().size()))
                               : name;
}

/// A model may list an output again, where a graph needs another name: "y", "y_2" and so on.
std::vector<std::string> output_names(const GraphProto& body) {
  std::set<std::string> taken;
  for (const ValueInfoProto& output : body.outputs) taken.insert(output.name);
  std::map<std::string, int> counts;
  std::vector<std::string> names;
  for (const ValueInfoProto& output : body.outputs) {
    int& count = counts[output.name];
    std::string name = output.name;
    if (++count > 1) {
      while (!taken.insert(name = fmt::format("{}_{}", output.name, count)).second) ++count;
    }
    names.push_back(std::move(name));
  }
  return names;
}

void check_example(const ValueInfoProto& input, DType type, const Example& example) {
  require(example.dtype == type, Status::InvalidArguments, "it is {}, but {} is given", type,
          example.dtype);
  if (!input.shape) return;
  const auto fits = [](const DimensionProto& wanted, int64_t size) {
    return std::holds_alternative<std::string>(wanted) || std::get<int64_t>(wanted) == size;
  };
  require(std::ranges::equal(*input.shape, example.shape, fits), Status::InvalidArguments,
          "it cannot have the shape [{}]", join(example.shape));
}

/// One attempt at the import.
class Attempt {
 public:
  Attempt(const ModelProto& model, std::span<const Example> examples, const Fixed& fixed)
      : model_(model), examples_(examples), fixed_(fixed) {}

  void run() {
    Values inputs;
    for (const ValueInfoProto& input : model_.graph.inputs) {
      try {
        inputs.push_back(add_input(input, examples_.empty() ? nullptr : &examples_[inputs.size()]));
      } catch (const Error& error) {
        fail(error.status(), "input '{}': {}", input.name, error.what());
      }
    }
    const Values outputs = translate(model_, graph, inputs, zeros);
    const std::vector<std::string> names = output_names(model_.graph);
    require(!outputs.empty(), Status::InvalidGraph, "the model has no output");
    for (size_t position = 0; position < outputs.size(); ++position) {
      graph.add_output(names[position], outputs[position].id());
    }
  }

  Graph graph;
  DynamicZeros zeros;

 private:
  Value add_input(const ValueInfoProto& input, const Example* example) {
    require(!input.name.empty(), Status::InvalidGraph, "it needs a name");
    require(input.type.has_value(), Status::Unimplemented,
            "only tensors are supported, not sequences, maps or optionals");
    const DType type = element_type(*input.type);
    require(input.shape || example != nullptr, Status::InvalidArguments,
            "it has no declared shape, so the import needs examples of the inputs");
    if (example == nullptr) return {graph, graph.add_input(input.name, {type, shape(input, {})})};
    check_example(input, type, *example);
    const TensorType exact{type, {example->shape.begin(), example->shape.end()}};
    if (fixed_.inputs.contains(input.name)) return {graph, graph.constant(exact, example->read())};
    if (fixed_.sizes || !input.shape) return {graph, graph.add_input(input.name, exact)};
    return {graph, graph.add_input(input.name, {type, shape(input, example->shape)})};
  }

  Shape shape(const ValueInfoProto& input, std::span<const int64_t> hints) {
    require(input.shape->size() <= kMaxRank, Status::InvalidShape, "its rank is above {}",
            kMaxRank);
    Shape sizes;
    for (const DimensionProto& dimension : *input.shape) {
      const size_t axis = sizes.size();
      if (const auto* size = std::get_if<int64_t>(&dimension)) {
        sizes.emplace_back(*size);
        continue;
      }
      std::string name = std::get<std::string>(dimension);
      const bool is_shared = !name.empty() && name != "?";
      if (is_shared && named_sizes_.contains(name)) {
        sizes.push_back(named_sizes_.at(name));
        continue;
      }
      if (!is_shared) name = fmt::format("{}_{}", input.name, axis);
      const int64_t typical = axis == 0 ? kLeadingSizeHint : kSizeHint;
      const int64_t hint = hints.empty() ? typical : std::max<int64_t>(hints[axis], 1);
      sizes.push_back(graph.add_size({.name = size_name(graph, name), .hint = hint}));
      if (is_shared) named_sizes_.emplace(name, sizes.back());
    }
    return sizes;
  }

  const ModelProto& model_;
  std::span<const Example> examples_;
  const Fixed& fixed_;
  std::map<std::string, Expr> named_sizes_;
};

/// The inputs whose elements `node` depends on.
std::vector<GraphInput> inputs_behind(const Graph& graph, NodeId node) {
  std::vector<bool> is_needed(graph.node_count());
  is_needed[node] = true;
  for (NodeId id = node + 1; id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const NodeId operand : graph[id].operands) is_needed[operand] = true;
  }
  std::vector<GraphInput> inputs;
  for (const GraphInput& input : graph.inputs()) {
    if (is_needed[input.node]) inputs.push_back(input);
  }
  return inputs;
}

bool has_products(const Graph& graph) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph[id].is<prim::Contract>()) return true;
  }
  return false;
}

/// Whether an input is like a shape or a list of axes, as opposed to data.
bool is_parameter(const Shape& shape) {
  const std::optional<int64_t> count = element_count(shape).as_constant();
  return shape.size() <= 1 && count.value_or(0) <= Known::kMaxElements;
}

/// Fixes what `undecided` depends on, or says why that cannot be done.
void fix_more(const Graph& graph, const Undecided& undecided, bool has_examples, Fixed& fixed) {
  const std::vector<GraphInput> inputs = inputs_behind(graph, undecided.node);
  std::vector<std::string> names;
  for (const GraphInput& input : inputs) {
    require(is_parameter(graph[input.node].type.shape), Status::Unimplemented,
            "{}: a shape or a condition that depends on the data of input '{}' is not supported",
            undecided.user, input.name);
    names.push_back(fmt::format("'{}'", input.name));
    fixed.inputs.insert(input.name);
  }
  if (inputs.empty()) {
    require(!graph.sizes().empty(), Status::Unimplemented,
            "{}: one of its operands must be known before the run, and cannot be computed then",
            undecided.user);
    fixed.sizes = true;
  }
  require(has_examples, Status::InvalidArguments,
          "{} depends on {}, so the import needs examples of the inputs", undecided.user,
          inputs.empty() ? "the values of the sizes" : "the value of input " + join(names));
}

}  // namespace

Graph import_model(const ModelProto& model, std::span<const Example> examples) {
  require(examples.empty() || examples.size() == model.graph.inputs.size(),
          Status::InvalidArguments, "the model has {} inputs, but {} are given",
          model.graph.inputs.size(), examples.size());
  bool follows_zeros = false;
  for (Fixed fixed;;) {
    Attempt attempt(model, examples, fixed);
    attempt.zeros.are_followed = follows_zeros;
    try {
      attempt.run();
      if (!attempt.zeros.were_ruled_out || has_products(attempt.graph)) {
        return std::move(attempt.graph);
      }
      follows_zeros = true;
    } catch (const Undecided& undecided) {
      fix_more(attempt.graph, undecided, !examples.empty(), fixed);
    }
  }
}

}  // namespace frit::impl::onnx
