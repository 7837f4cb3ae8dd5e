// Inspecting graphs and their values.
#include "graph/inspect.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/boundary.hpp"
#include "api/values.hpp"
#include "reference/scalar_ops.hpp"

namespace frit::impl::api {
namespace {

constexpr std::string_view kUnknown = "unknown";

Inspected inspect(frit_graph_t graph, frit_value_t value) {
  const frit_graph& owner = argument(graph, "graph");
  const NodeId id = to_node(owner, value);
  require(is_tensor(owner.graph[id]), Status::InvalidArguments,
          "'{}' opens a subgraph, and is no tensor", owner.graph.name_of(id));
  return {owner.graph, id};
}

const char* keep_text(frit_graph& owner, std::string_view text) {
  return owner.texts.emplace(text).first->c_str();
}

const frit_dim_t* keep_dims(frit_graph& owner, const std::vector<Expr>& exprs) {
  return owner.dims.try_emplace(exprs, exprs).first->second.data();
}

template <class Port>
void give_port(frit_graph& owner, std::span<const Port> ports, std::string_view kind, int position,
               const char*& name, frit_value_t& value) {
  require(position >= 0 && position < std::ssize(ports), Status::InvalidArguments,
          "there is no {} {}: the graph has {}", kind, position, ports.size());
  name = keep_text(owner, ports[position].name);
  value = to_value(owner, ports[position].node);
}

/// The value of a scalar that depends on no input and no size.
std::optional<Scalar> number_of(Inspected scalar) {
  std::map<NodeId, Scalar> numbers;
  for (const NodeId id : scalar.scalar_formula()) {
    const Node& node = scalar.graph()[id];
    if (const auto* fill = node.as<prim::Fill>()) {
      numbers[id] = fill->value;
      continue;
    }
    const auto* map = node.as<prim::Map>();
    if (map == nullptr) return std::nullopt;
    std::vector<Scalar> operands;
    for (const NodeId operand : node.operands) operands.push_back(numbers.at(operand));
    numbers[id] = reference::apply(map->op, operands, node.type.dtype);
  }
  if (numbers.empty()) return std::nullopt;
  return numbers.at(scalar.id());
}

void require_scalar(Inspected value) {
  require(value.is_scalar(), Status::InvalidArguments, "{} is not a scalar", describe(value));
}

void give_float(std::optional<Scalar> scalar, int& known, double& number) {
  known = scalar ? 1 : 0;
  if (scalar) number = scalar->to_double();
}

bool compare(Inspected a, Inspected b, unsigned aspects) {
  require(
      aspects != 0 && (aspects & ~unsigned{frit_same_tensor_type}) == 0, Status::InvalidArguments,
      "the aspects must be made of device (1), dtype (2), sizes (4) and strides (8), but are {}",
      aspects);
  const auto agree = [&](frit_sameness_t aspect, bool (*same)(Inspected, Inspected)) {
    return (aspects & aspect) == 0 || same(a, b);
  };
  return agree(frit_same_device, same_device) && agree(frit_same_dtype, same_dtype) &&
         agree(frit_same_sizes, same_sizes) && agree(frit_same_strides, same_strides);
}

std::string print_sizes(Inspected value) {
  return fmt::format("Sizes=({})", join(value.sizes()));
}

std::string print_strides(Inspected value) {
  const std::optional<Strides> strides = value.strides();
  if (!strides) return fmt::format("Strides={}", kUnknown);
  return fmt::format("Strides=({})", join(*strides));
}

std::string print_tensor(Inspected value) {
  const DTypeInfo& type = info(value.dtype());
  return fmt::format("{} Tensor: {} {} nDims: {} \n{}, {}\n",
                     value.is_complete() ? "Complete" : "Incomplete",
                     value.device().empty() ? kUnknown : value.device(),
                     type.scalar_type.empty() ? type.name : type.scalar_type, value.rank(),
                     print_sizes(value), print_strides(value));
}

std::string print_scalar(Inspected value) {
  require_scalar(value);
  const bool is_constant = value.graph()[value.id()].is<prim::Fill>();
  const std::string_view heading = is_constant ? "Const Scalar" : "Scalar";
  const std::optional<Scalar> number = number_of(value);
  if (!number) return fmt::format("{}: {}\n", heading, kUnknown);
  if (is_float(value.dtype())) return fmt::format("{}: float {:g}\n", heading, number->to_double());
  return fmt::format("{}: int {}\n", heading, *number);
}

std::string print_value(Inspected value) {
  if (value.is_complete()) return print_tensor(value);
  return value.is_scalar() ? print_scalar(value) : "Request to print unknown value\n";
}

std::string print(Inspected value, frit_print_form_t form) {
  switch (form) {
    case frit_print_value: return print_value(value);
    case frit_print_tensor: return print_tensor(value);
    case frit_print_scalar: return print_scalar(value);
    case frit_print_sizes: return print_sizes(value);
    case frit_print_strides: return print_strides(value);
    default: fail(Status::InvalidArguments, "no form has the number {}", static_cast<int>(form));
  }
}

}  // namespace
}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_graph_get_input_count(frit_graph_t graph, int* count) {
  return guard([&] { argument(count, "count") = argument(graph, "graph").graph.inputs().size(); });
}

frit_status_t frit_graph_get_input(frit_graph_t graph, int position, const char** name,
                                   frit_value_t* value) {
  return guard([&] {
    frit_graph& owner = argument(graph, "graph");
    give_port(owner, owner.graph.inputs(), "input", position, argument(name, "name"),
              argument(value, "value"));
  });
}

frit_status_t frit_graph_get_output_count(frit_graph_t graph, int* count) {
  return guard([&] { argument(count, "count") = argument(graph, "graph").graph.outputs().size(); });
}

frit_status_t frit_graph_get_output(frit_graph_t graph, int position, const char** name,
                                    frit_value_t* value) {
  return guard([&] {
    frit_graph& owner = argument(graph, "graph");
    give_port(owner, owner.graph.outputs(), "output", position, argument(name, "name"),
              argument(value, "value"));
  });
}

frit_status_t frit_graph_has_symbol(frit_graph_t graph, const char* name, int* answer) {
  return guard([&] {
    const Graph& owner = argument(graph, "graph").graph;
    argument(answer, "answer") = owner.find_slot(text_argument(name, "name")) ? 1 : 0;
  });
}

frit_status_t frit_graph_get_device(frit_graph_t graph, const char** device) {
  return guard([&] {
    frit_graph& owner = argument(graph, "graph");
    argument(device, "device") = keep_text(owner, fusion_device(owner.graph));
  });
}

frit_status_t frit_graph_get_device_type(frit_graph_t graph, const char** type) {
  return guard([&] {
    frit_graph& owner = argument(graph, "graph");
    argument(type, "type") = keep_text(owner, device_type(fusion_device(owner.graph)));
  });
}

frit_status_t frit_value_get_dtype(frit_graph_t graph, frit_value_t value, frit_dtype_t* dtype) {
  return guard([&] { argument(dtype, "dtype") = to_c(inspect(graph, value).dtype()); });
}

frit_status_t frit_value_get_shape(frit_graph_t graph, frit_value_t value, int* rank,
                                   const frit_dim_t** shape) {
  return guard([&] {
    const Inspected inspected = inspect(graph, value);
    int& count = argument(rank, "rank");
    argument(shape, "shape") = keep_dims(*graph, inspected.sizes());
    count = inspected.rank();
  });
}

frit_status_t frit_value_get_numel(frit_graph_t graph, frit_value_t value, frit_dim_t* numel) {
  return guard([&] {
    const Expr count = inspect(graph, value).numel();
    argument(numel, "numel") = *keep_dims(*graph, {count});
  });
}

frit_status_t frit_value_get_strides(frit_graph_t graph, frit_value_t value, int* count,
                                     const frit_dim_t** strides) {
  return guard([&] {
    const std::optional<Strides> steps = inspect(graph, value).strides();
    int& length = argument(count, "count");
    argument(strides, "strides") = steps ? keep_dims(*graph, *steps) : nullptr;
    length = steps ? static_cast<int>(steps->size()) : -1;
  });
}

frit_status_t frit_value_get_device(frit_graph_t graph, frit_value_t value, const char** device) {
  return guard([&] {
    const std::string_view name = inspect(graph, value).device();
    argument(device, "device") = keep_text(*graph, name);
  });
}

frit_status_t frit_value_get_device_type(frit_graph_t graph, frit_value_t value,
                                         const char** type) {
  return guard([&] {
    const std::string_view name = device_type(inspect(graph, value).device());
    argument(type, "type") = keep_text(*graph, name);
  });
}

frit_status_t frit_value_is_complete(frit_graph_t graph, frit_value_t value, int* answer) {
  return guard([&] { argument(answer, "answer") = inspect(graph, value).is_complete() ? 1 : 0; });
}

frit_status_t frit_value_is_scalar(frit_graph_t graph, frit_value_t value, int* answer) {
  return guard([&] { argument(answer, "answer") = inspect(graph, value).is_scalar() ? 1 : 0; });
}

frit_status_t frit_value_get_int(frit_graph_t graph, frit_value_t value, int* known,
                                 int64_t* number) {
  return guard([&] {
    const Inspected inspected = inspect(graph, value);
    int& is_known = argument(known, "known");
    int64_t& result = argument(number, "number");
    const auto scalar = is_integer(inspected.dtype()) ? number_of(inspected) : std::nullopt;
    if (scalar) {
      require(scalar->to_int() >= 0 || is_signed_integer(scalar->type()), Status::InvalidArguments,
              "the scalar {} does not fit an int64_t", *scalar);
      result = scalar->to_int();
    }
    is_known = scalar ? 1 : 0;
  });
}

frit_status_t frit_value_get_float(frit_graph_t graph, frit_value_t value, int* known,
                                   double* number) {
  return guard([&] {
    const Inspected inspected = inspect(graph, value);
    give_float(is_float(inspected.dtype()) ? number_of(inspected) : std::nullopt,
               argument(known, "known"), argument(number, "number"));
  });
}

frit_status_t frit_value_get_as_float(frit_graph_t graph, frit_value_t value, int* known,
                                      double* number) {
  return guard([&] {
    const Inspected inspected = inspect(graph, value);
    require_scalar(inspected);
    give_float(number_of(inspected), argument(known, "known"), argument(number, "number"));
  });
}

frit_status_t frit_value_compare(frit_graph_t graph, frit_value_t value, frit_graph_t other_graph,
                                 frit_value_t other, unsigned aspects, int* answer) {
  return guard([&] {
    const bool same = compare(inspect(graph, value), inspect(other_graph, other), aspects);
    argument(answer, "answer") = same ? 1 : 0;
  });
}

frit_status_t frit_value_print(frit_graph_t graph, frit_value_t value, frit_print_form_t form,
                               char** text) {
  return guard([&] {
    char*& result = argument(text, "text");
    result = new_text(print(inspect(graph, value), form));
  });
}
