#include "graph/specialize.hpp"

#include <algorithm>
#include <vector>

#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace frit::impl {
namespace {

/// Copies a graph into one that has only sizes so far.
class Specializer {
 public:
  /// `sizes` has, by slot of the source, what stands for each symbol in `result`.
  Specializer(const Graph& source, std::span<const Expr> sizes, Graph& result)
      : source_(source), sizes_(sizes), result_(result), new_ids_(source.node_count()) {}

  void run() {
    for (const auto& [nonnegative, message] : source_.requirements()) {
      result_.add_requirement(replaced(nonnegative), message);
    }
    const std::vector<bool> live = source_.live_nodes();
    for (NodeId id = 0; id < source_.node_count(); ++id) {
      result_.set_label(source_.label(id));
      if (live[id] || source_[id].is<prim::Input>()) new_ids_[id] = copy(source_[id]);
    }
    result_.set_label("");
    for (const GraphOutput& output : source_.outputs()) {
      const NodeId node = new_ids_[output.node];
      if (output.reuses) {
        result_.add_update(output.name, node, result_.inputs()[*output.reuses].node);
      } else {
        result_.add_output(output.name, node, replaced(output.strides));
      }
    }
  }

 private:
  [[nodiscard]] Expr replaced(const Expr& expr) const {
    return substitute(expr, [&](const AtomNode& symbol) {
      return symbol.kind == AtomKind::Size ? std::optional(sizes_[symbol.slot]) : std::nullopt;
    });
  }

  [[nodiscard]] std::vector<Expr> replaced(std::vector<Expr> exprs) const {
    for (Expr& expr : exprs) expr = replaced(expr);
    return exprs;
  }

  /// The slots of the sizes that `primitive` defines move up where fixed sizes have gone.
  void renumber(Primitive& primitive) const {
    const auto move = [&](int& slot) { slot = *result_.find_slot(source_.sizes()[slot].name); };
    std::visit(
        Overloaded{[&](prim::Measure& measure) { std::ranges::for_each(measure.slots, move); },
                   [&](prim::Draw& draw) { move(draw.slot); },
                   [&](prim::Loop& loop) { move(loop.counter); }, [](auto& /*other*/) {}},
        primitive);
  }

  NodeId copy(Node node) {
    for_each_expr(node, [&](Expr& expr) { expr = replaced(expr); });
    if (const auto* port = node.as<prim::Input>()) {
      GraphInput input = source_.inputs()[port->position];
      input.strides = replaced(input.strides);
      return result_.add_input(std::move(input), node.type);
    }
    // The map of a view that has become empty may divide by zero.
    if (!is_control(node) && std::ranges::count(node.type.shape, Expr(0)) > 0) {
      return result_.fill(Scalar::from_bits(node.type.dtype, 0), node.type.shape);
    }
    for (NodeId& operand : node.operands) operand = new_ids_[operand];
    renumber(node.primitive);
    return result_.add(std::move(node.primitive), std::move(node.operands), node.type);
  }

  const Graph& source_;
  std::span<const Expr> sizes_;
  Graph& result_;
  std::vector<NodeId> new_ids_;
};

}  // namespace

Graph specialize(const Graph& source, std::span<const SizeSymbol> symbols) {
  Graph result;
  std::vector<Expr> sizes;
  const std::vector<bool> live = source.live_nodes();
  std::vector<SizeSymbol> chosen(source.sizes().begin(), source.sizes().end());
  for (const SizeSymbol& symbol : symbols) {
    const std::optional<int> slot = source.find_slot(symbol.name);
    if (slot && !source.scopes().definer_of(*slot)) chosen[*slot] = symbol;
  }
  for (const SizeSymbol& symbol : chosen) {
    const bool is_needed = source.scopes().is_needed(static_cast<int>(sizes.size()), live);
    sizes.push_back(is_needed ? result.add_size(symbol) : 0);
  }
  Specializer(source, sizes, result).run();
  return result;
}

Expr add_chosen_size(Graph& graph, SizeSymbol symbol, const GraphChoices& choices) {
  const auto chosen = [&](const std::map<std::string, int64_t>& values) -> std::optional<int64_t> {
    const auto found = values.find(symbol.name);
    if (found == values.end()) return std::nullopt;
    const int64_t value = found->second;
    require(value >= symbol.min && value <= symbol.max, Status::InvalidShape,
            "size {} must be {} {}, but {} is chosen for it", symbol.name,
            value < symbol.min ? "at least" : "at most",
            value < symbol.min ? symbol.min : symbol.max, value);
    return value;
  };
  symbol.hint = chosen(choices.hints).value_or(symbol.hint);
  const std::optional<int64_t> fixed = chosen(choices.fixed);
  if (!fixed) return graph.add_size(std::move(symbol));
  require(*fixed % symbol.divisor == 0, Status::InvalidShape,
          "size {} must be a multiple of {}, but {} is chosen for it", symbol.name, symbol.divisor,
          *fixed);
  return *fixed;
}

void require_known_sizes(const GraphChoices& choices, std::span<const std::string> names) {
  for (const auto* values : {&choices.fixed, &choices.hints}) {
    for (const auto& [name, value] : *values) {
      require(std::ranges::count(names, name) > 0, Status::InvalidShape,
              "the graph has no size '{}'; it has {}", name, names.empty() ? "none" : join(names));
    }
  }
}

Graph specialize(Graph source, const GraphChoices& choices) {
  if (choices.empty()) return source;
  if (!choices.outputs.empty()) source.keep_only_outputs(choices.outputs);
  Graph result;
  std::vector<Expr> sizes;
  std::vector<std::string> names;
  const std::vector<bool> live = source.live_nodes();
  for (const SizeSymbol& symbol : source.sizes()) {
    const auto slot = static_cast<int>(sizes.size());
    if (!source.scopes().is_needed(slot, live)) {
      sizes.emplace_back(0);
      continue;
    }
    const bool is_computed = source.scopes().definer_of(slot).has_value();
    sizes.push_back(is_computed ? result.add_size(symbol)
                                : add_chosen_size(result, symbol, choices));
    if (!is_computed) names.push_back(symbol.name);
  }
  require_known_sizes(choices, names);
  Specializer(source, sizes, result).run();
  return result;
}

}  // namespace frit::impl
