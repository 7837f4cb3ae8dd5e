#include "text/print.hpp"

#include <variant>
#include <vector>

#include "support/overloaded.hpp"
#include "text/literal.hpp"
#include "text/primitives.hpp"

namespace frit::impl::text {
namespace {

using Words = std::vector<std::string>;

std::string size_line(const SizeSymbol& symbol) {
  const SizeSymbol plain;
  std::string line = "size " + symbol.name;
  if (symbol.min != plain.min) line += fmt::format(" min={}", symbol.min);
  if (symbol.max != plain.max) line += fmt::format(" max={}", symbol.max);
  if (symbol.divisor != plain.divisor) line += fmt::format(" multiple={}", symbol.divisor);
  return line + fmt::format(" hint={}\n", symbol.hint);
}

std::string requirement_line(const Expr& nonnegative, std::string_view message) {
  return fmt::format("require {} >= 0 message={}\n", nonnegative, quote(message));
}

std::string strides_option(const Strides& strides, const Shape& shape) {
  return strides == contiguous_strides(shape) ? "" : fmt::format(" strides=[{}]", join(strides));
}

std::string axes_option(std::span<const int> axes) {
  Words words;
  for (const int axis : axes) {
    words.push_back(axis == prim::kIndexed ? std::string(kIndexedAxis) : std::to_string(axis));
  }
  return fmt::format("axes=[{}]", join(words));
}

std::string values_option(const std::byte* data, const TensorType& type) {
  const int64_t count = element_count(type.shape).constant_term();
  Words values;
  for (int64_t k = 0; k < count; ++k) values.push_back(spell(Scalar::load(type.dtype, data, k)));
  return fmt::format("values=[{}]", join(values));
}

Words view_options(const prim::View& view) {
  Words options{fmt::format("map=[{}]", join(view.map))};
  if (view.fill) options.push_back("fill=" + spell(*view.fill));
  if (!view.conditions.empty()) {
    options.push_back(fmt::format("conditions=[{}]", join(view.conditions)));
  }
  return options;
}

std::string spell_attribute(const UserAttribute& attribute) {
  return std::visit(Overloaded{[](const std::vector<int64_t>& list) {
                                 return fmt::format("i64[{}]", join(list));
                               },
                               [](const std::vector<double>& list) {
                                 Words words;
                                 for (const double real : list)
                                   words.push_back(spell(Scalar::from_double(DType::F64, real)));
                                 return fmt::format("f64[{}]", join(words));
                               },
                               [](const std::string& text) { return quote(text); }},
                    attribute);
}

Words call_options(const prim::Call& call) {
  Words options{"op=" + quote(call.op), fmt::format("results=[{}]", join(call.results))};
  Words attributes;
  for (const auto& [name, value] : call.attributes) {
    attributes.push_back(fmt::format("{}={}", spell_name(name), spell_attribute(value)));
  }
  if (!attributes.empty()) options.push_back(fmt::format("attributes=[{}]", join(attributes)));
  return options;
}

Words options_of(const Graph& graph, const Node& node, const StoreData& store) {
  const auto size_name = [&](int slot) { return graph.sizes()[slot].name; };
  return std::visit(
      Overloaded{
          [](const prim::Input&) { return Words{}; },
          [](const prim::Fill& fill) { return Words{"value=" + spell(fill.value)}; },
          [&](const prim::Constant& constant) {
            if (store) return Words{fmt::format("data={}", store(constant))};
            return Words{values_option(constant.data->data(), node.type)};
          },
          [](const prim::Iota& iota) { return Words{fmt::format("value={}", iota.value)}; },
          [](const prim::Map&) { return Words{}; },
          [](const prim::View& view) { return view_options(view); },
          [](const prim::Concat& concat) { return Words{fmt::format("axis={}", concat.axis)}; },
          [](const prim::Gather& gather) { return Words{axes_option(gather.axes)}; },
          [](const prim::Scatter& scatter) {
            Words options{axes_option(scatter.axes)};
            if (scatter.combine) options.push_back(fmt::format("combine={}", *scatter.combine));
            return options;
          },
          [](const prim::Reduce& reduce) {
            return Words{fmt::format("op={}", reduce.reduction), axes_option(reduce.axes)};
          },
          [](const prim::Scan& scan) {
            return Words{fmt::format("op={}", scan.reduction), fmt::format("axis={}", scan.axis)};
          },
          [](const prim::Sort& sort) { return Words{fmt::format("axis={}", sort.axis)}; },
          [](const prim::Contract& contract) {
            Words words{fmt::format("batch={}", contract.batch_axes),
                        fmt::format("depth={}", contract.depth_axes)};
            if (contract.permits_tf32) words.emplace_back("tf32=1");
            return words;
          },
          [](const prim::RowStatistic&) -> Words {
            internal_error("a rewritten graph has no text form");
          },
          [&](const prim::Measure& measure) {
            Words names;
            for (const int slot : measure.slots) names.push_back(size_name(slot));
            return Words{fmt::format("sizes=[{}]", join(names))};
          },
          [&](const prim::Draw& draw) { return Words{"size=" + size_name(draw.slot)}; },
          [](const prim::Branch& branch) {
            return Words{fmt::format("condition={}", branch.condition)};
          },
          [&](const prim::Loop& loop) {
            Words options{"counter=" + size_name(loop.counter)};
            if (loop.count) options.push_back(fmt::format("count={}", *loop.count));
            return options;
          },
          [](const prim::EndLoop& end) {
            Words options{fmt::format("carried={}", end.carried)};
            if (end.is_conditional) options.emplace_back("conditional=1");
            return options;
          },
          [](const prim::Call& call) { return call_options(call); },
          [](const prim::Result& result) {
            return Words{fmt::format("position={}", result.position)};
          },
          []<prim::Control P>(const P&) { return Words{}; },
      },
      node.primitive);
}

std::string input_line(const GraphInput& input, const TensorType& type) {
  if (input.is_scalar) return fmt::format("scalar {}: {}\n", spell_name(input.name), type.dtype);
  return fmt::format("input {}: {}{}{}\n", spell_name(input.name), type,
                     strides_option(input.strides, type.shape),
                     input.device.empty() ? "" : " device=" + spell_name(input.device));
}

/// `names` holds the name of each node up to `id`.
std::string node_line(const Graph& graph, NodeId id, const Words& names, const StoreData& store) {
  const Node& node = graph[id];
  Words arguments;
  for (const NodeId operand : node.operands) arguments.push_back(names[operand]);
  for (std::string& option : options_of(graph, node, store)) arguments.push_back(std::move(option));
  const std::string label = graph.label(id).empty() ? "" : " @" + spell_name(graph.label(id));
  const std::string_view name = node.is<prim::Reduce>() ? "reduce" : primitive_name(node);
  const std::string type = is_tensor(node) ? fmt::format(": {}", node.type) : "";
  return fmt::format("{}{}{} = {}{}({})\n", names[id], type, label, kPrimitivePrefix, name,
                     join(arguments));
}

std::string output_line(const Graph& graph, const GraphOutput& output, const Words& names) {
  const std::string option = output.reuses
                                 ? " reuses=" + names[graph.inputs()[*output.reuses].node]
                                 : strides_option(output.strides, graph[output.node].type.shape);
  return fmt::format("output {} = {}{}\n", spell_name(output.name), names[output.node], option);
}

}  // namespace

std::string print(const Graph& graph, const StoreData& store) {
  std::string text = fmt::format("frit {}\n", kVersion);
  const std::vector<bool> needed = graph.live_nodes();
  for (int slot = 0; const SizeSymbol& symbol : graph.sizes()) {
    if (graph.scopes().is_needed(slot++, needed)) text += size_line(symbol);
  }
  // These come first, so that they keep their order and their messages when nodes state them again.
  for (const auto& [nonnegative, message] : graph.requirements()) {
    text += requirement_line(nonnegative, message);
  }

  Words names(graph.node_count());
  for (const GraphInput& input : graph.inputs()) {
    names[input.node] = spell_name(input.name);
    text += input_line(input, graph[input.node].type);
  }

  int temporaries = 0;
  size_t depth = 0;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!needed[id] || graph[id].is<prim::Input>()) continue;
    if (closes_subgraph(graph[id])) --depth;
    text.append(2 * depth, ' ');
    if (opens_subgraph(graph[id])) ++depth;
    if (const auto* requirement = graph[id].as<prim::Require>()) {
      text += requirement_line(requirement->nonnegative, requirement->message);
      continue;
    }
    names[id] = fmt::format("%{}", temporaries++);
    text += node_line(graph, id, names, store);
  }
  for (const GraphOutput& output : graph.outputs()) text += output_line(graph, output, names);
  return text;
}

}  // namespace frit::impl::text
