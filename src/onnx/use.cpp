#include "onnx/use.hpp"

#include <algorithm>

#include "ops/control.hpp"
#include "ops/elementwise.hpp"

namespace frit::impl::onnx {
namespace {

void require_one_element(size_t count) {
  require(count == 1, Status::InvalidShape, "an operand has {} elements instead of one", count);
}

void require_integers(Value value) {
  require(is_integer(value.dtype()), Status::InvalidDataType,
          "an operand is {} instead of an integer", value.dtype());
}

/// Whether `node` depends only on inputs that are a fixed number of integers, as a shape is.
bool follows_from_listed_integers(const Graph& graph, NodeId node) {
  const std::vector<GraphInput> inputs = inputs_behind(graph, node);
  return !inputs.empty() && std::ranges::all_of(inputs, [&](const GraphInput& input) {
    const TensorType& type = graph[input.node].type;
    return is_parameter(graph, input) && is_integer(type.dtype) &&
           element_count(type.shape).is_constant();
  });
}

}  // namespace

Value constant_of(Graph& graph, const TensorProto& tensor) {
  const TensorType type{element_type(tensor.type), {tensor.shape.begin(), tensor.shape.end()}};
  return {graph, graph.add(prim::Constant{tensor.data}, {}, type)};
}

bool Use::wants_output(size_t position) const {
  return position < node_.outputs.size() && !node_.outputs[position].empty();
}

Value Use::operator[](size_t position) const {
  const std::optional<Value> operand = optional(position);
  require(operand.has_value(), Status::InvalidGraphOp, "input {} is missing", position);
  return *operand;
}

std::optional<Value> Use::optional(size_t position) const {
  const Datum& operand = datum(position);
  if (const auto* tensor = std::get_if<Value>(&operand)) return *tensor;
  require(std::holds_alternative<std::monostate>(operand), Status::InvalidGraphOp,
          "input {} is {}, not a tensor", position, describe(operand));
  return std::nullopt;
}

const Datum& Use::datum(size_t position) const {
  static const Datum kLeftOut;
  return position < operands_.size() ? operands_[position] : kLeftOut;
}

Data Use::data(size_t first) const {
  const auto rest = std::span(operands_).subspan(std::min(first, operands_.size()));
  return {rest.begin(), rest.end()};
}

Values Use::operands(size_t first) const {
  Values values;
  for (size_t position = first; position < operands_.size(); ++position) {
    values.push_back((*this)[position]);
  }
  return values;
}

Value Use::ranked(size_t position, int least, int most) const {
  const Value operand = (*this)[position];
  require(operand.rank() >= least && operand.rank() <= most, Status::InvalidShape,
          "input {} has the shape {}, but needs {} {} axes", position, operand.shape(),
          operand.rank() < least ? "at least" : "at most", operand.rank() < least ? least : most);
  return operand;
}

const Elements& Use::elements(Value value) const {
  const Elements* found = context_.known.find(value.id());
  if (found == nullptr) throw Undecided{value.id()};
  return *found;
}

Shape Use::sizes(Value value) const {
  require_integers(value);
  if (!is_known(value) && !context_.choices.reading.takes(value)) throw Undecided{value.id()};
  return read_sizes(context_.known, value);
}

std::vector<Scalar> Use::numbers(Value value) const {
  std::vector<Scalar> numbers;
  for (const Element& element : elements(value)) {
    if (!std::holds_alternative<Scalar>(element)) throw Undecided{value.id()};
    numbers.push_back(std::get<Scalar>(element));
  }
  return numbers;
}

Integers Use::integers(Value value) const {
  require_integers(value);
  Integers integers;
  for (const Scalar& number : numbers(value)) integers.push_back(number.to_int());
  return integers;
}

Expr Use::size(Value value) const {
  const Shape all = sizes(value);
  require_one_element(all.size());
  return all.front();
}

Scalar Use::number(Value value) const {
  const std::vector<Scalar> all = numbers(value);
  require_one_element(all.size());
  return all.front();
}

int64_t Use::static_size(Value value, int axis) const {
  const Expr size = value.size(axis);
  if (!size.is_constant()) throw Undecided{graph().iota(size, {})};
  return size.constant_term();
}

bool Use::decide(const Expr& nonnegative, std::string_view fact) const {
  const bool is_open = !known_answer(graph(), nonnegative);
  if (is_open && graph().scopes().has_computed_sizes(nonnegative)) {
    // A guess would fail the runs where it is wrong. Each value of a parameter can have a variant.
    const NodeId asked = graph().iota(nonnegative, {});
    if (follows_from_listed_integers(graph(), asked)) throw Undecided{asked};
  }
  return holds(graph(), nonnegative,
               is_open && context_.choices.answers.next(estimate(nonnegative) >= 0), fact);
}

Expr Use::truth_of(Value flag) const {
  const Value number = cast(flag, DType::I64);
  if (is_known(number)) return size(number);
  if (!context_.choices.reading.takes(flag)) throw Undecided{flag.id()};
  return measure_truth(flag);
}

std::optional<Shape> Use::sizes_at(size_t position, std::string_view name) {
  if (const auto* list = find<Integers>(name)) return Shape(list->begin(), list->end());
  if (const std::optional<Value> operand = optional(position)) return sizes(*operand);
  return std::nullopt;
}

std::optional<Axes> Use::axes_at(size_t position) {
  if (const auto* list = find<Integers>("axes")) return *list;
  if (const std::optional<Value> operand = optional(position)) return integers(*operand);
  return std::nullopt;
}

int64_t Use::integer(std::string_view name, std::optional<int64_t> fallback) {
  return get(name, fallback);
}

bool Use::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

double Use::real(std::string_view name, std::optional<double> fallback) {
  return get(name, fallback);
}

Integers Use::list(std::string_view name, std::optional<Integers> fallback) {
  return get(name, std::move(fallback));
}

std::optional<DType> Use::type(std::string_view name) {
  const int64_t number = integer(name, 0);
  return number == 0 ? std::nullopt : std::optional(element_type(number));
}

size_t Use::word(std::string_view name, std::span<const std::string_view> words) {
  const auto* given = find<std::string>(name);
  if (given == nullptr) return 0;
  const auto found = std::ranges::find(words, *given);
  require(found != words.end(), Status::Unimplemented,
          "attribute '{}' is '{}', and only these are supported: {}", name, *given, join(words));
  return found - words.begin();
}

const GraphProto& Use::subgraph(std::string_view name) {
  const auto* body = find<std::shared_ptr<const GraphProto>>(name);
  require(body != nullptr, Status::InvalidGraphOp, "attribute '{}' is missing", name);
  return **body;
}

void Use::roll_back(const Graph::Mark& mark) {
  graph().roll_back(mark);
  graph().set_label(label_);
  context_.known.forget_from(mark.node_count);
}

void Use::ignore(std::initializer_list<std::string_view> names) {
  read_.insert(names);
}

void Use::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    require(read_.contains(name), Status::Unimplemented, "attribute '{}' is not supported", name);
  }
}

}  // namespace frit::impl::onnx
