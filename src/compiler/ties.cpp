#include "compiler/ties.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "graph/inspect.hpp"
#include "runtime/state.hpp"
#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

/// Among the inputs or the outputs, which messages call `kind`.
template <class Port>
int position_to_tie(std::span<const Port> ports, std::string_view kind, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Port& port : ports) {
    if (port.name == name) return static_cast<int>(names.size());
    names.push_back(port.name);
  }
  fail(Status::InvalidGraph, "there is no {} '{}' to tie{}", kind, name, suggest(name, names));
}

void check_tie(const Graph& graph, const Tie& tie, std::span<const int> frozen_inputs) {
  const GraphInput& input = graph.inputs()[tie.input];
  const GraphOutput& output = graph.outputs()[tie.output];
  const auto require_that = [&](bool holds, Status status, std::string_view reason) {
    require(holds, status, "output '{}' cannot be tied to input '{}': {}", output.name, input.name,
            reason);
  };
  const TensorType& given = graph[output.node].type;
  const TensorType& wanted = graph[input.node].type;
  const std::string types = fmt::format("it is {}, but the input is {}", given, wanted);
  const auto may_equal = [](const Expr& a, const Expr& b) {
    return !a.is_constant() || !b.is_constant() || a == b;
  };
  require_that(given.dtype == wanted.dtype, Status::InvalidDataType, types);
  require_that(std::ranges::equal(given.shape, wanted.shape, may_equal), Status::InvalidShape,
               types);
  require_that(!input.is_scalar, Status::InvalidGraph, "the input is a scalar");
  require_that(std::ranges::count(frozen_inputs, tie.input) == 0, Status::InvalidGraph,
               "the input is frozen");
  const bool is_updated = std::ranges::count(graph.outputs(), tie.input, &GraphOutput::reuses) > 0;
  require_that(output.reuses ? output.reuses == tie.input : !is_updated, Status::InvalidGraph,
               "one of the two belongs to another update");
}

/// In the order of their inputs.
std::vector<Tie> find_ties(const Graph& graph, const CompileOptions& options) {
  std::vector<Tie> ties;
  for (const auto& [output, input] : options.ties) {
    const Tie tie{.output = position_to_tie(graph.outputs(), "output", output),
                  .input = position_to_tie(graph.inputs(), "input", input)};
    require(std::ranges::count(ties, tie.input, &Tie::input) == 0, Status::InvalidGraph,
            "two outputs are tied to input '{}'", input);
    check_tie(graph, tie, options.frozen_inputs);
    ties.push_back(tie);
  }
  std::ranges::sort(ties, {}, &Tie::input);
  return ties;
}

/// Whether `id` is `input`, perhaps under sizes of other names that every run makes equal.
bool stands_for(const Graph& graph, NodeId id, NodeId input) {
  const auto is_equal = [&](const Expr& a, const Expr& b) {
    return a == b || (graph.is_required(a - b) && graph.is_required(b - a));
  };
  for (; id != input; id = graph[id].operands.front()) {
    const Node& node = graph[id];
    const auto* view = node.as<prim::View>();
    if (view == nullptr || view->fill || view->map != identity_index(node.type.shape) ||
        !std::ranges::equal(node.type.shape, graph[node.operands.front()].type.shape, is_equal)) {
      return false;
    }
  }
  return true;
}

/// Whether `id` is `input` with rows after it, whose number is known before the run.
bool appends_to(const Graph& graph, NodeId id, NodeId input) {
  const Node& node = graph[id];
  const auto is_computed = [&](const Expr& size) {
    return graph.scopes().has_computed_sizes(size);
  };
  return node.is<prim::Concat>() && stands_for(graph, node.operands.front(), input) &&
         !is_packed(node.type.dtype) && std::ranges::none_of(node.type.shape, is_computed);
}

/// Copies a graph, with updates in the places of the tied outputs that allow it.
class TieRewriter {
 public:
  /// Gives the `ties` that append their growing axes.
  TieRewriter(const Graph& source, std::span<Tie> ties)
      : source_(source), new_ids_(source.node_count()) {
    for (const SizeSymbol& symbol : source.sizes()) result_.add_size(symbol);
    for (Tie& tie : ties) classify(tie);
  }

  Graph run() && {
    for (const auto& [nonnegative, message] : source_.requirements()) {
      result_.add_requirement(nonnegative, message);
    }
    const std::vector<bool> live = source_.live_nodes();
    for (NodeId id = 0; id < source_.node_count(); ++id) {
      result_.set_label(source_.label(id));
      if (live[id] || source_[id].is<prim::Input>()) new_ids_[id] = copy(id);
    }
    result_.set_label("");
    for (int position = 0; const GraphOutput& output : source_.outputs()) {
      const auto tied = updates_.find(position++);
      const std::optional<int> reused = tied == updates_.end() ? output.reuses : tied->second;
      if (reused) {
        result_.add_update(output.name, new_ids_[output.node], result_.inputs()[*reused].node);
      } else {
        result_.add_output(output.name, new_ids_[output.node], output.strides);
      }
    }
    return std::move(result_);
  }

 private:
  void classify(Tie& tie) {
    const GraphInput& input = source_.inputs()[tie.input];
    const TensorType& type = source_[input.node].type;
    if (input.strides != contiguous_strides(type.shape)) return;
    const NodeId base = patched_base(source_, source_.outputs()[tie.output].node);
    if (base == input.node) {
      updates_[tie.output] = tie.input;
    } else if (appends_to(source_, base, input.node)) {
      updates_[tie.output] = tie.input;
      appends_[base] = tie.input;
      tie.growing_axis = source_[base].as<prim::Concat>()->axis;
    }
  }

  NodeId copy(NodeId id) {
    const Node& node = source_[id];
    if (const auto* input = node.as<prim::Input>()) return add_input(input->position, node.type);
    if (appends_.contains(id)) return add_append(node, appends_.at(id));
    std::vector<NodeId> operands;
    for (const NodeId operand : node.operands) operands.push_back(new_ids_[operand]);
    return result_.add(node.primitive, std::move(operands), node.type);
  }

  NodeId add_input(int position, const TensorType& type) {
    GraphInput input = source_.inputs()[position];
    const auto append = std::ranges::find(appends_, position, &Appends::value_type::second);
    if (append == appends_.end()) return result_.add_input(std::move(input), type);
    const Node& concat = source_[append->first];
    const int axis = concat.as<prim::Concat>()->axis;
    Shape room = concat.type.shape;
    if (axis > 0) room[axis] = capacity_of(room[axis]);  // No stride depends on the first size.
    input.strides = contiguous_strides(room);
    input.is_aligned = true;
    return first_rows(result_.add_input(std::move(input), concat.type), type.shape);
  }

  /// Buffers of one length share a size, so that the layers of a model share their kernels.
  Expr capacity_of(const Expr& length) {
    constexpr double kLargestHint = 1e9;
    if (const auto found = capacities_.find(length); found != capacities_.end()) {
      return found->second;
    }
    std::string name = "capacity";
    while (result_.find_size(name)) name += '_';
    const auto typical = static_cast<int64_t>(std::clamp(estimate(length), 0.0, kLargestHint));
    return capacities_[length] = result_.add_size({.name = name, .hint = capacity_for(typical)});
  }

  NodeId first_rows(NodeId buffer, const Shape& shape) {
    return result_.view(buffer, shape, {.map = identity_index(shape)});
  }

  NodeId add_append(const Node& concat, int position) {
    const int axis = concat.as<prim::Concat>()->axis;
    std::vector<int> axes(concat.type.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    axes[axis] = prim::kIndexed;

    NodeId buffer = result_.inputs()[position].node;
    Expr start = source_[concat.operands.front()].type.shape[axis];
    for (const NodeId part : std::span(concat.operands).subspan(1)) {
      const Shape& shape = source_[part].type.shape;
      const auto* fill = source_[part].as<prim::Fill>();
      if (fill == nullptr || fill->value.bits() != 0) {
        const NodeId rows = result_.iota(start + identity_index(shape)[axis], shape);
        buffer = result_.scatter(buffer, new_ids_[part], {&rows, 1}, {axes});
      }
      start = start + shape[axis];
    }
    // A later use of the old rows would otherwise have to end before the new ones are written.
    const NodeId past = source_.inputs()[position].node;
    new_ids_[past] = first_rows(buffer, source_[past].type.shape);
    return buffer;
  }

  using Appends = std::map<NodeId, int>;

  const Graph& source_;
  Graph result_;
  std::vector<NodeId> new_ids_;
  std::map<int, int> updates_;       ///< By output: the input that it is now written into.
  Appends appends_;                  ///< By concat: the input that it appends to.
  std::map<Expr, Expr> capacities_;  ///< By length.
};

}  // namespace

TiedGraph apply_ties(const Graph& source, const CompileOptions& options) {
  std::vector<Tie> ties = find_ties(source, options);
  Graph graph = ties.empty() ? source : TieRewriter(source, ties).run();
  Signature signature = signature_of(graph);
  for (const Tie& tie : ties) {
    signature.inputs[tie.input].shape = source[source.inputs()[tie.input].node].type.shape;
  }
  signature.ties = std::move(ties);
  return {std::move(graph), std::move(signature)};
}

}  // namespace frit::impl
