#include "onnx/import.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <set>

#include "onnx/input_sizes.hpp"
#include "onnx/sort_nodes.hpp"
#include "onnx/translate.hpp"
#include "support/suggest.hpp"

namespace frit::impl::onnx {
namespace {

struct Request {
  const ModelProto& model;
  std::span<const Example> examples;
  const GraphChoices& choices;
  bool is_variant = false;  ///< See `import_variant`.
};

/// What is taken from the examples.
struct Fixed {
  std::set<std::string> inputs;
  bool sizes = false;
};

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
  Attempt(const Request& request, const Fixed& fixed)
      : request_(request),
        fixed_(fixed),
        sizes_(request.model.graph, request.choices, takes(), graph) {}

  void run(Choices& choices) {
    const ModelProto& model = request_.model;
    const std::span<const Example> examples = request_.examples;
    Values inputs;
    for (const ValueInfoProto& input : model.graph.inputs) {
      try {
        inputs.push_back(add_input(input, examples.empty() ? nullptr : &examples[inputs.size()]));
      } catch (const Error& error) {
        fail(error.status(), "input '{}': {}", input.name, error.what());
      }
    }
    sizes_.finish();
    const Values outputs = translate(model, graph, inputs, choices);
    const std::vector<std::string> names = output_names(model.graph);
    require(!outputs.empty(), Status::InvalidGraph, "the model has no output");
    for (size_t position = 0; position < outputs.size(); ++position) {
      graph.add_output(names[position], outputs[position].id());
    }
    graph.end_example();
  }

  Graph graph;

 private:
  [[nodiscard]] InputSizes::Takes takes() const {
    if (!request_.is_variant) return InputSizes::Takes::Hints;
    return fixed_.sizes ? InputSizes::Takes::Values : InputSizes::Takes::Nothing;
  }

  Value add_input(const ValueInfoProto& input, const Example* example) {
    require(!input.name.empty(), Status::InvalidGraph, "it needs a name");
    require(input.type.has_value(), Status::Unimplemented,
            "only tensors are supported, not sequences, maps or optionals");
    const DType type = element_type(*input.type);
    require(input.shape || example != nullptr, Status::InvalidArguments,
            "it has no declared shape, so the import needs examples of the inputs");
    if (example == nullptr) {
      return {graph, graph.add_input(input.name, {type, sizes_.shape_of(input, {})})};
    }
    check_example(input, type, *example);
    const TensorType exact{type, {example->shape.begin(), example->shape.end()}};
    const bool is_constant = fixed_.inputs.contains(input.name);
    if (request_.is_variant || !is_constant) {
      const bool has_symbols = input.shape && (request_.is_variant || !fixed_.sizes);
      const Shape shape = has_symbols ? sizes_.shape_of(input, example->shape) : exact.shape;
      const NodeId declared = graph.add_input(input.name, {type, shape});
      if (!is_constant) return {graph, declared};
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        require_equal(graph, shape[axis], exact.shape[axis]);
      }
    }
    return {graph, graph.constant(exact, example->read())};
  }

  const Request& request_;
  const Fixed& fixed_;
  InputSizes sizes_;
};

/// Fixes what `undecided` depends on, or says why that cannot be done.
void fix_more(const Graph& graph, const Undecided& undecided, bool has_examples, Fixed& fixed) {
  const std::vector<GraphInput> inputs = inputs_behind(graph, undecided.node);
  const std::string cause = undecided.cause.empty()
                                ? "one of its operands must be known before the run"
                                : undecided.cause;
  std::vector<std::string> names;
  for (const GraphInput& input : inputs) {
    require(is_parameter(graph, input), Status::Unimplemented,
            "{}: {}, so it cannot depend on the data of input '{}'", undecided.user, cause,
            input.name);
    names.push_back(fmt::format("'{}'", input.name));
    fixed.inputs.insert(input.name);
  }
  if (inputs.empty()) {
    require(!graph.sizes().empty() && !fixed.sizes, Status::Unimplemented,
            "{}: {}, and no example can decide that", undecided.user, cause);
    fixed.sizes = true;
  }
  require(has_examples, Status::InvalidArguments,
          "{} depends on {}, so the import needs examples of the inputs", undecided.user,
          inputs.empty() ? "the values of the sizes" : "the value of input " + join(names));
}

Graph import_graph(const Request& request) {
  const size_t given = request.examples.size();
  require(given == 0 || given == request.model.graph.inputs.size(), Status::InvalidArguments,
          "the model has {} inputs, but {} are given", request.model.graph.inputs.size(), given);
  std::exception_ptr first_failure;
  // A graph that is made for examples has their parameters as constants.
  Choices choices{.reading = {.fixes_parameters = given > 0 && !request.is_variant}};
  Reading& reading = choices.reading;
  for (Fixed fixed;;) {
    Attempt attempt(request, fixed);
    try {
      attempt.run(choices);
      return std::move(attempt.graph);
    } catch (const Undecided& undecided) {
      fix_more(attempt.graph, undecided, given > 0, fixed);
      choices.answers = {};
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
      if (choices.answers.try_others()) continue;
      // An op may need as a constant what it was given as a computed size.
      if (reading.fixes_parameters || !reading.has_read_parameters) {
        std::rethrow_exception(first_failure);
      }
      choices = {.reading = {.fixes_parameters = true}};
      first_failure = nullptr;
    }
  }
}

}  // namespace

Graph import_model(const ModelProto& model, std::span<const Example> examples) {
  return import_graph({model, examples, {}});
}

Graph import_variant(const ModelProto& model, std::span<const Example> call,
                     const GraphChoices& choices) {
  if (choices.outputs.empty()) return import_graph({model, call, choices, /*is_variant=*/true});
  return import_graph({with_outputs(model, choices.outputs), call, choices, /*is_variant=*/true});
}

ModelProto with_outputs(ModelProto model, std::span<const std::string> names) {
  if (names.empty()) return model;
  GraphProto& body = model.graph;
  std::vector<std::string_view> known;
  for (const ValueInfoProto& output : body.outputs) known.push_back(output.name);
  for (const NodeProto& node : body.nodes) {
    for (const std::string& result : node.outputs) {
      if (!result.empty() && std::ranges::count(names, result) > 0 &&
          std::ranges::count(known, result) == 0) {
        known.push_back(result);
      }
    }
  }
  try {
    std::ignore = positions_of_names(std::vector<std::string_view>(names.begin(), names.end()),
                                     known, "output");
  } catch (const Error& error) {
    fail(Status::InvalidGraph, "{}", error.what());  // The other status would ask for examples.
  }
  body.outputs.clear();
  for (const std::string& name : names) body.outputs.push_back({.name = name});
  drop_unused_nodes(body);
  return model;
}

ModelProto with_inputs(ModelProto model, std::span<const std::string> names) {
  GraphProto& body = model.graph;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(body.optional_inputs, name, &ValueInfoProto::name);
    if (found == body.optional_inputs.end()) {
      std::vector<std::string_view> known;
      for (const auto* inputs : {&body.inputs, &body.optional_inputs}) {
        for (const ValueInfoProto& input : *inputs) known.push_back(input.name);
      }
      const bool is_required = std::ranges::count(known, name) > 0;
      fail(Status::InvalidArguments, "the model has no {}input '{}'; its inputs are [{}]{}",
           is_required ? "optional " : "", name, join(known),
           is_required ? "" : suggest(name, known));
    }
    body.inputs.push_back(std::move(*found));
    body.optional_inputs.erase(found);
    std::erase_if(body.initializers, [&](const TensorProto& each) { return each.name == name; });
  }
  return model;
}

}  // namespace frit::impl::onnx
