#include "graph/inspect.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include "support/error.hpp"
#include "support/parse_number.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

constexpr std::string_view kHost = "cpu";
constexpr std::array<std::string_view, 3> kDeviceTypes{kHost, "cuda", "hip"};

bool all_constant(std::span<const Expr> exprs) {
  return std::ranges::all_of(exprs, &Expr::is_constant);
}

/// A symbol means nothing outside its graph.
bool same_exprs(Inspected a, const std::vector<Expr>& of_a, Inspected b,
                const std::vector<Expr>& of_b) {
  return of_a == of_b && (&a.graph() == &b.graph() || all_constant(of_a));
}

/// Whether `node` is a number as long as its operands are.
bool makes_number(const Graph& graph, const Node& node) {
  if (!node.type.shape.empty()) return false;
  if (const auto* input = node.as<prim::Input>()) return graph.inputs()[input->position].is_scalar;
  return node.is<prim::Fill>() || node.is<prim::Iota>() || node.is<prim::Map>();
}

}  // namespace

std::optional<Strides> Inspected::strides() const {
  const Node& node = (*graph_)[id_];
  if (const auto* input = node.as<prim::Input>()) return graph_->inputs()[input->position].strides;
  const auto output = std::ranges::find(graph_->outputs(), id_, &GraphOutput::node);
  if (output != graph_->outputs().end()) return output->strides;
  if (rank() == 0 || node.is<prim::Constant>()) return contiguous_strides(sizes());
  return std::nullopt;
}

bool Inspected::is_complete() const {
  const std::optional<Strides> steps = strides();
  return !device().empty() && all_constant(sizes()) && steps && all_constant(*steps);
}

std::vector<NodeId> Inspected::scalar_formula() const {
  if (!is_float(dtype()) && !is_integer(dtype())) return {};
  std::set<NodeId> formula;
  for (std::vector<NodeId> pending{id_}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!formula.insert(id).second) continue;
    const Node& node = (*graph_)[id];
    if (!makes_number(*graph_, node)) return {};
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  }
  return {formula.begin(), formula.end()};
}

bool same_device(Inspected a, Inspected b) {
  return a.device() == b.device();
}

bool same_dtype(Inspected a, Inspected b) {
  return a.dtype() == b.dtype();
}

bool same_sizes(Inspected a, Inspected b) {
  return same_exprs(a, a.sizes(), b, b.sizes());
}

bool same_strides(Inspected a, Inspected b) {
  if (&a.graph() == &b.graph() && a.id() == b.id()) return true;
  const std::optional<Strides> of_a = a.strides();
  const std::optional<Strides> of_b = b.strides();
  return of_a && of_b && same_exprs(a, *of_a, b, *of_b);
}

std::string to_string(Inspected value) {
  const Node& node = value.graph()[value.id()];
  if (!is_tensor(node)) return std::string(primitive_name(node));
  const std::string type = to_string(node.type);
  return value.device().empty() ? type : fmt::format("{} on {}", type, value.device());
}

std::string describe(Inspected value) {
  return fmt::format("{}: {}", value.graph().name_of(value.id()), value);
}

NodeId patched_base(const Graph& graph, NodeId id) {
  while (graph[id].is<prim::Scatter>() || graph[id].op() == Op::Select) {
    id = graph[id].is<prim::Scatter>() ? graph[id].operands.front() : graph[id].operands.back();
  }
  return id;
}

std::string canonical_device(std::string_view name) {
  if (name.empty()) return "";
  const std::string spelled = plain_name(name);
  const std::string_view type =
      kDeviceTypes.at(position_of_name(device_type(spelled), kDeviceTypes, "device type"));
  const size_t colon = spelled.find(':');
  const std::optional<uint16_t> index = parse_number<uint16_t>(
      colon == std::string::npos ? "0" : std::string_view(spelled).substr(colon + 1));
  require(index.has_value(), Status::InvalidArguments,
          "the device '{}' needs an index after its colon, as in cuda:0", name);
  if (type != kHost) return fmt::format("{}:{}", type, *index);
  require(index == 0, Status::InvalidArguments, "unknown device '{}': there is one cpu", name);
  return std::string(kHost);
}

std::string_view device_type(std::string_view device) {
  return device.substr(0, device.find(':'));
}

std::optional<std::pair<Inspected, Inspected>> find_mixed_devices(const Graph& graph,
                                                                  std::span<const NodeId> nodes) {
  std::optional<Inspected> first;
  for (const NodeId id : nodes) {
    const Inspected value(graph, id);
    if (value.device().empty()) continue;
    if (!first) first = value;
    if (!same_device(*first, value)) return std::pair(*first, value);
  }
  return std::nullopt;
}

std::string_view fusion_device(const Graph& graph) {
  std::vector<NodeId> placed;
  for (const GraphInput& input : graph.inputs()) {
    if (!input.device.empty()) placed.push_back(input.node);
  }
  if (const auto mixed = find_mixed_devices(graph, placed)) {
    fail(Status::InvalidGraph, "a graph runs on one device, but it has the inputs {} and {}",
         describe(mixed->first), describe(mixed->second));
  }
  return placed.empty() ? std::string_view() : graph.device_of(placed.front());
}

}  // namespace frit::impl
