#include "onnx/reading.hpp"

#include <algorithm>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"

namespace frit::impl::onnx {
namespace {

using ops::Value;

/// Beyond any size, as is the largest i64 that stands for "to the end", but safe to compute with.
constexpr int64_t kMostRead = int64_t{1} << (kMaxElementsLog2 + 2);
constexpr int64_t kReadSizeHint = 128;

bool has_one_element(const TensorType& type) {
  return element_count(type.shape) == 1;
}

/// The value that a single element is a plain view of. Each way to reach it then reads one size.
Value origin_of(Value value) {
  Graph& graph = value.graph();
  while (const auto* view = graph[value.id()].as<prim::View>()) {
    const NodeId source = graph[value.id()].operands.front();
    if (view->fill || !has_one_element(graph[value.id()].type) ||
        !has_one_element(graph[source].type)) {
      break;
    }
    value = {graph, source};
  }
  return value;
}

Shape read_part(Known& known, Value value) {
  Shape sizes;
  if (const Elements* elements = known.find(value.id())) {
    for (const Element& element : *elements) sizes.push_back(to_expr(element));
    return sizes;
  }
  Graph& graph = value.graph();
  const Value whole = ops::cast(origin_of(value), DType::I64);
  const auto bound = [&](int64_t number) { return ops::full(graph, number, DType::I64, {}); };
  const Value clamped =
      ops::map(Op::Max, {ops::map(Op::Min, {whole, bound(kMostRead)}), bound(-kMostRead)});
  return ops::measure_all(
      clamped,
      {.name = graph.current_label(), .min = -kMostRead, .max = kMostRead, .hint = kReadSizeHint});
}

}  // namespace

std::vector<GraphInput> inputs_behind(const Graph& graph, NodeId node) {
  std::vector<bool> is_needed(graph.node_count());
  is_needed[node] = true;
  const auto need_definer = [&](int slot) {
    if (const std::optional<NodeId> id = graph.scopes().definer_of(slot)) is_needed[*id] = true;
  };
  for (NodeId id = node + 1; id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const NodeId operand : graph[id].operands) is_needed[operand] = true;
    for_each_expr(graph[id], [&](const Expr& expr) { for_each_size(expr, need_definer); });
  }
  std::vector<GraphInput> inputs;
  for (const GraphInput& input : graph.inputs()) {
    if (is_needed[input.node]) inputs.push_back(input);
  }
  return inputs;
}

bool is_parameter(const Graph& graph, const GraphInput& input) {
  const Shape& shape = graph[input.node].type.shape;
  const std::optional<int64_t> count = graph.example_value(element_count(shape));
  return shape.size() <= 1 && count.value_or(0) <= Known::kMaxElements;
}

bool Reading::takes(Value value) {
  const Graph& graph = value.graph();
  if (element_count(value.shape()).as_constant().value_or(kMostRead) > Known::kMaxElements) {
    return false;
  }
  const bool is_of_parameters =
      std::ranges::all_of(inputs_behind(graph, value.id()),
                          [&](const GraphInput& input) { return is_parameter(graph, input); });
  has_read_parameters |= is_of_parameters;
  // What a loop computes has no value to be fixed to.
  return !is_of_parameters || !fixes_parameters || !graph.scopes().open().empty();
}

Shape read_sizes(Known& known, Value value) {
  const Node node = value.graph()[value.id()];
  if (!node.is<prim::Concat>() || value.rank() != 1) return read_part(known, value);
  Shape sizes;
  for (const NodeId part : node.operands) {
    std::ranges::move(read_part(known, {value.graph(), part}), std::back_inserter(sizes));
  }
  return sizes;
}

}  // namespace frit::impl::onnx
