// Building graphs, and reading and writing their text.
#include <algorithm>
#include <limits>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/tensors.hpp"
#include "api/values.hpp"
#include "ops/registry.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::api {
namespace {

bool is_any_stride(const frit_dim_t& dim) {
  return dim.expression != nullptr && std::string_view(dim.expression) == FRIT_ANY_STRIDE;
}

/// Declares an unbounded symbol for the stride of the next input along `axis`.
Expr add_stride_symbol(Graph& graph, const Shape& shape, size_t axis) {
  constexpr double kLargestHint = 1e15;
  std::string name = fmt::format("stride_{}_{}", graph.inputs().size(), axis);
  while (graph.find_size(name)) name += '_';
  const double row_major = std::min(estimate(contiguous_strides(shape)[axis]), kLargestHint);
  return graph.add_size({.name = std::move(name),
                         .min = std::numeric_limits<int64_t>::min(),
                         .hint = static_cast<int64_t>(row_major)});
}

/// Gives `input` the strides `dims`, or row-major ones if that is null.
NodeId add_input(Graph& graph, GraphInput input, const TensorType& type, const frit_dim_t* dims) {
  const std::span<const frit_dim_t> given(dims, dims == nullptr ? 0 : type.shape.size());
  if (std::ranges::none_of(given, is_any_stride)) {
    input.strides = dims == nullptr ? contiguous_strides(type.shape) : to_exprs(graph, given);
    return graph.add_input(std::move(input), type);
  }
  Graph changed = graph;  // An input that is refused must leave no symbols behind.
  for (size_t axis = 0; axis < given.size(); ++axis) {
    input.strides.push_back(is_any_stride(given[axis])
                                ? add_stride_symbol(changed, type.shape, axis)
                                : to_expr(changed, given[axis]));
  }
  const NodeId node = changed.add_input(std::move(input), type);
  graph = std::move(changed);
  return node;
}

ops::Attribute to_attribute(const Graph& graph, const frit_attribute_t& attribute) {
  switch (attribute.kind) {
    case frit_attribute_dim: return to_expr(graph, argument(attribute.dims, "attributes.dims"));
    case frit_attribute_dims:
      return to_exprs(graph, array_argument(attribute.dims, attribute.count, "attributes.dims"));
    case frit_attribute_real: return attribute.real;
    case frit_attribute_word: return std::string(text_argument(attribute.word, "attributes.word"));
    default:
      fail(Status::InvalidArguments, "attribute '{}' has the unknown kind {}", attribute.name,
           static_cast<int>(attribute.kind));
  }
}

ops::Attributes to_attributes(const Graph& graph, std::span<const frit_attribute_t> given) {
  ops::Attributes attributes;
  for (const frit_attribute_t& attribute : given) {
    const std::string_view name = text_argument(attribute.name, "attributes.name");
    const bool is_new = attributes.emplace(name, to_attribute(graph, attribute)).second;
    require(is_new, Status::InvalidArguments, "attribute '{}' is given twice", name);
  }
  return attributes;
}

}  // namespace

frit_graph_t new_graph(Graph graph) {
  static std::atomic<uint32_t> graph_count = 0;
  const uint32_t serial = (graph_count++ % std::numeric_limits<uint32_t>::max()) + 1;
  return new frit_graph{.graph = std::move(graph), .serial = serial};
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_graph_create(frit_graph_t* graph) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = new_graph({});
  });
}

frit_status_t frit_graph_parse(frit_graph_t* graph, const char* text, size_t length) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    const std::span<const char> source = array_argument(text, static_cast<int64_t>(length), "text");
    result = new_graph(text::parse({source.data(), source.size()}));
  });
}

frit_status_t frit_graph_print(frit_graph_t graph, char** text) {
  return guard([&] {
    char*& result = argument(text, "text");
    result = new_text(text::print(argument(graph, "graph").graph));
  });
}

frit_status_t frit_graph_get_metadata(frit_graph_t graph, int position, frit_metadata_t* entry) {
  return guard(
      [&] { argument(entry, "entry") = metadata_at(argument(graph, "graph").metadata, position); });
}

frit_status_t frit_graph_set_metadata(frit_graph_t graph, const frit_metadata_t* entry) {
  return guard([&] {
    const auto& [key, value, value_size] = argument(entry, "entry");
    argument(graph, "graph")
        .metadata.insert_or_assign(std::string(text_argument(key, "entry.key")),
                                   std::string(as_text(bytes_argument(value, value_size))));
  });
}

frit_status_t frit_graph_destroy(frit_graph_t graph) {
  delete graph;
  return frit_success;
}

frit_status_t frit_graph_add_symbol(frit_graph_t graph, const frit_symbol_t* symbol) {
  return guard([&] {
    const std::string_view name = text_argument(argument(symbol, "symbol").name, "symbol.name");
    const SizeSymbol size{.name = std::string(name),
                          .min = symbol->min,
                          .max = symbol->max,
                          .divisor = symbol->divisor,
                          .hint = symbol->hint};
    argument(graph, "graph").graph.add_size(size);
  });
}

frit_status_t frit_graph_add_input(frit_graph_t graph, const char* name, frit_dtype_t dtype,
                                   int rank, const frit_dim_t* shape, const frit_dim_t* strides,
                                   frit_value_t* value) {
  return frit_graph_add_input_on_device(graph, name, dtype, rank, shape, strides, "", value);
}

frit_status_t frit_graph_add_input_on_device(frit_graph_t graph, const char* name,
                                             frit_dtype_t dtype, int rank, const frit_dim_t* shape,
                                             const frit_dim_t* strides, const char* device,
                                             frit_value_t* value) {
  return guard([&] {
    frit_value_t& result = argument(value, "value");
    Graph& target = argument(graph, "graph").graph;
    const GraphInput input{.name = std::string(text_argument(name, "name")),
                           .device = std::string(text_argument(device, "device"))};
    const TensorType type{.dtype = from_c(dtype),
                          .shape = to_exprs(target, array_argument(shape, rank, "shape"))};
    result = to_value(*graph, add_input(target, input, type, strides));
  });
}

frit_status_t frit_graph_add_scalar_input(frit_graph_t graph, const char* name, frit_dtype_t dtype,
                                          frit_value_t* value) {
  return guard([&] {
    frit_value_t& result = argument(value, "value");
    Graph& target = argument(graph, "graph").graph;
    const GraphInput input{.name = std::string(text_argument(name, "name")), .is_scalar = true};
    result = to_value(*graph, target.add_input(input, {from_c(dtype)}));
  });
}

frit_status_t frit_graph_add_output(frit_graph_t graph, const char* name, frit_value_t value,
                                    const frit_dim_t* strides) {
  return guard([&] {
    Graph& target = argument(graph, "graph").graph;
    const NodeId node = to_node(*graph, value);
    std::optional<Strides> layout;
    if (strides != nullptr) layout = to_exprs(target, {strides, target[node].type.shape.size()});
    target.add_output(std::string(text_argument(name, "name")), node, std::move(layout));
  });
}

frit_status_t frit_graph_add_update(frit_graph_t graph, const char* name, frit_value_t value,
                                    frit_value_t input) {
  return guard([&] {
    Graph& target = argument(graph, "graph").graph;
    target.add_update(std::string(text_argument(name, "name")), to_node(*graph, value),
                      to_node(*graph, input));
  });
}

frit_status_t frit_graph_add_scalar(frit_graph_t graph, frit_dtype_t dtype, frit_dtype_t from,
                                    const void* data, frit_value_t* value) {
  return guard([&] {
    frit_value_t& result = argument(value, "value");
    Graph& target = argument(graph, "graph").graph;
    const Scalar scalar =
        Scalar::load(from_c(from), &argument(static_cast<const std::byte*>(data), "data"));
    result = to_value(*graph, target.fill(dtype == from ? scalar : scalar.cast(from_c(dtype)), {}));
  });
}

frit_status_t frit_graph_add_constant(frit_graph_t graph, frit_dtype_t dtype, int rank,
                                      const int64_t* shape, const void* data, frit_value_t* value) {
  return guard([&] {
    frit_value_t& result = argument(value, "value");
    Graph& target = argument(graph, "graph").graph;
    const std::span<const int64_t> sizes = shape_argument(shape, rank);
    const std::vector<int64_t> strides = row_major_strides(sizes);
    const ByteRange range =
        byte_range({.dtype = from_c(dtype), .shape = sizes, .strides = strides});
    const auto bytes = array_argument(static_cast<const std::byte*>(data), range.end, "data");
    const TensorType type{.dtype = from_c(dtype), .shape = {sizes.begin(), sizes.end()}};
    result = to_value(*graph, target.constant(type, {bytes.begin(), bytes.end()}));
  });
}

frit_status_t frit_graph_apply(frit_graph_t graph, const char* op, int operand_count,
                               const frit_value_t* operands, int attribute_count,
                               const frit_attribute_t* attributes, int* result_count,
                               const frit_value_t** results) {
  return guard([&] {
    frit_graph& owner = argument(graph, "graph");
    int& count = argument(result_count, "result_count");
    const frit_value_t*& values = argument(results, "results");
    std::vector<NodeId> nodes;
    for (const frit_value_t operand : array_argument(operands, operand_count, "operands")) {
      nodes.push_back(to_node(owner, operand));
    }
    const auto given = array_argument(attributes, attribute_count, "attributes");
    nodes =
        ops::apply(owner.graph, text_argument(op, "op"), nodes, to_attributes(owner.graph, given));

    owner.last_results.clear();
    for (const NodeId node : nodes) owner.last_results.push_back(to_value(owner, node));
    count = static_cast<int>(nodes.size());
    values = owner.last_results.data();
  });
}

frit_status_t frit_graph_set_label(frit_graph_t graph, const char* label) {
  return guard([&] {
    argument(graph, "graph").graph.set_label(std::string(text_argument(label, "label")));
  });
}
