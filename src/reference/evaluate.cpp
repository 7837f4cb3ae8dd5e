#include "reference/evaluate.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "graph/control_rules.hpp"
#include "reference/primitives.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace frit::impl::reference {
namespace {

using Tensors = std::vector<HostTensor>;

void check_size(const SizeSymbol& symbol, int64_t value) {
  require(value >= symbol.min && value <= symbol.max && value % symbol.divisor == 0,
          Status::InvalidShape, "size {} is {}, but must be a multiple of {} from {} to {}",
          symbol.name, value, symbol.divisor, symbol.min, symbol.max);
}

void check_sizes(const Graph& graph, std::span<const int64_t> sizes) {
  require(sizes.size() == graph.sizes().size(), Status::InvalidArguments,
          "the graph has {} sizes, not {}", graph.sizes().size(), sizes.size());
  for (int slot = 0; slot < std::ssize(sizes); ++slot) {
    if (!graph.scopes().definer_of(slot)) check_size(graph.sizes()[slot], sizes[slot]);
  }
  for (const Requirement& requirement : graph.requirements()) {
    require(impl::evaluate(requirement.nonnegative, sizes) >= 0, Status::InvalidShape, "{}",
            requirement.message);
  }
}

void check_inputs(const Graph& graph, std::span<const int64_t> sizes,
                  std::span<const HostTensor> inputs) {
  require(inputs.size() == graph.inputs().size(), Status::InvalidArguments,
          "the graph has {} inputs, not {}", graph.inputs().size(), inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    const GraphInput& declared = graph.inputs()[position];
    const TensorType& type = graph[declared.node].type;
    const std::vector<int64_t> shape = evaluate_all(type.shape, sizes);
    const HostTensor& given = inputs[position];
    require(given.dtype() == type.dtype && given.shape() == shape, Status::InvalidArguments,
            "input {} is {}[{}], but must be {}[{}]", declared.name, given.dtype(),
            join(given.shape()), type.dtype, join(shape));
  }
}

/// By node: the last node that needs its value, or the end of the graph for an output.
std::vector<NodeId> last_users(const Graph& graph) {
  std::vector<NodeId> users(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    for (const NodeId operand : graph[id].operands) users[operand] = id;
  }
  for (const GraphOutput& output : graph.outputs()) users[output.node] = graph.node_count();
  return users;
}

/// `entries`, which are not none, along a new first axis.
HostTensor stacked(std::string_view name, const Tensors& entries) {
  std::vector<int64_t> shape = entries.front().shape();
  shape.insert(shape.begin(), std::ssize(entries));
  HostTensor stack(entries.front().dtype(), shape);
  for (auto next = stack.bytes().begin(); const HostTensor& entry : entries) {
    require(entry.shape() == entries.front().shape(), Status::InvalidShape,
            "{}: a stacked value changes its shape from [{}] to [{}]", name,
            join(entries.front().shape()), join(entry.shape()));
    next = std::ranges::copy(entry.bytes(), next).out;
  }
  return stack;
}

/// Evaluates the live nodes in order, and the subgraphs as often as they run.
class GraphEvaluator {
 public:
  GraphEvaluator(const Graph& graph, std::span<const int64_t> sizes,
                 std::span<const HostTensor> inputs)
      : graph_(graph),
        sizes_(sizes.begin(), sizes.end()),
        inputs_(inputs),
        live_(graph.live_nodes()),
        last_users_(last_users(graph)) {}

  Tensors run() && {
    evaluate_range(0, graph_.node_count());
    Tensors outputs;
    for (const GraphOutput& output : graph_.outputs()) outputs.push_back(values_.at(output.node));
    return outputs;
  }

 private:
  /// What a branch, a loop or a call gives. A stack of no iterations has no tensor.
  using Results = std::vector<std::optional<HostTensor>>;

  void evaluate_range(NodeId first, NodeId end) {
    for (NodeId id = first; id < end; ++id) {
      const Node& node = graph_[id];
      if (!live_[id] || node.is<prim::Carried>()) continue;
      if (node.is<prim::Branch>()) {
        id = evaluate_branch(id);
      } else if (node.is<prim::Loop>()) {
        id = evaluate_loop(id);
      } else if (is_control(node)) {
        evaluate_statement(id);
      } else {
        evaluate_tensor(id);
      }
    }
  }

  void evaluate_tensor(NodeId id) {
    std::vector<const HostTensor*> operands;
    for (const NodeId operand : graph_[id].operands) operands.push_back(&values_.at(operand));
    values_.insert_or_assign(id, evaluate_node(graph_, id, sizes_, inputs_, operands));
    if (graph_.scopes().scope_of(id) != Scopes::kOutermost) return;  // It may run again.
    for (const NodeId operand : graph_[id].operands) {
      if (last_users_[operand] == id) values_.erase(operand);
    }
  }

  void evaluate_statement(NodeId id) {
    const Node& node = graph_[id];
    if (const auto* measure = node.as<prim::Measure>()) {
      for (int64_t position = 0; const int slot : measure->slots) {
        set_size(slot, values_.at(node.operands.front()).get(position++).to_int());
      }
    } else if (const auto* draw = node.as<prim::Draw>()) {
      set_size(draw->slot, draws_++);
    } else if (const auto* requirement = node.as<prim::Require>()) {
      require(value_of(requirement->nonnegative) >= 0, Status::InvalidShape, "{}",
              requirement->message);
    } else if (const auto* call = node.as<prim::Call>()) {
      results_[id] = evaluate_call(*call, values_of(node.operands));
    } else {
      const int position = node.as<prim::Result>()->position;
      const std::optional<HostTensor>& result = results_.at(node.operands.front())[position];
      take_value(id, result ? *result : empty_stack(id));
    }
  }

  [[nodiscard]] Results evaluate_call(const prim::Call& call, Tensors operands) const {
    const auto lent = [](Tensors& tensors) {
      std::vector<UserTensor> lent_tensors;
      for (HostTensor& each : tensors)
        lent_tensors.push_back({each.bytes().data(), each.dtype(), each.shape()});
      return lent_tensors;
    };
    Tensors results;
    for (const auto& [dtype, shape] : call.results)
      results.emplace_back(dtype, evaluate_all(shape, sizes_));
    user_op_named(call.op).run(lent(operands), lent(results), call.attributes);
    return {results.begin(), results.end()};
  }

  /// Gives the node that ends the branch.
  NodeId evaluate_branch(NodeId opener) {
    const NodeId other = graph_.scopes().closer_of(opener);
    const NodeId end = graph_.scopes().closer_of(other);
    const NodeId taken =
        value_of(graph_[opener].as<prim::Branch>()->condition) > 0 ? opener : other;
    const NodeId closer = graph_.scopes().closer_of(taken);
    evaluate_range(taken + 1, closer);
    const Tensors values = values_of(std::span(graph_[closer].operands).subspan(1));
    results_[end].assign(values.begin(), values.end());
    return end;
  }

  /// Gives the node that ends the loop.
  NodeId evaluate_loop(NodeId opener) {
    const NodeId end = graph_.scopes().closer_of(opener);
    const LoopParts parts = loop_parts(graph_[end]);
    const auto& [counter, count] = *graph_[opener].as<prim::Loop>();
    const bool is_conditional = graph_[end].as<prim::EndLoop>()->is_conditional;
    Tensors carried;
    for (const NodeId id : parts.carried) carried.push_back(values_.at(graph_[id].operands.back()));
    std::vector<Tensors> stacks(parts.stacked.size());
    for (int64_t iteration = 0; !count || iteration < value_of(*count); ++iteration) {
      poll_interrupt();
      if (is_conditional && carried.front().get(0).to_int() == 0) break;
      set_size(counter, iteration);
      for (size_t k = 0; k < carried.size(); ++k) take_value(parts.carried[k], carried[k]);
      evaluate_range(opener + 1, end);
      carried = values_of(parts.next);
      for (size_t k = 0; k < stacks.size(); ++k) stacks[k].push_back(values_.at(parts.stacked[k]));
    }
    Results& results = results_[end] = Results(carried.begin(), carried.end());
    for (const Tensors& entries : stacks) {
      results.push_back(entries.empty() ? std::nullopt
                                        : std::optional(stacked(graph_.name_of(end), entries)));
    }
    return end;
  }

  /// The sizes that only an iteration would have given are 0.
  [[nodiscard]] HostTensor empty_stack(NodeId result) const {
    const TensorType& type = graph_[result].type;
    std::vector<int64_t> shape;
    for (const Expr& size : type.shape) {
      shape.push_back(size_defined_along(graph_, result, shape.size()) ? 0 : value_of(size));
    }
    return {type.dtype, shape};
  }

  /// The node, a `Carried` or a `Result`, takes the sizes that it defines from `value`.
  void take_value(NodeId id, const HostTensor& value) {
    for (size_t axis = 0; axis < value.shape().size(); ++axis) {
      const std::optional<int> slot = size_defined_along(graph_, id, axis);
      if (slot) set_size(*slot, value.shape()[axis]);
    }
    values_.insert_or_assign(id, value);
  }

  [[nodiscard]] Tensors values_of(std::span<const NodeId> nodes) const {
    Tensors values;
    for (const NodeId id : nodes) values.push_back(values_.at(id));
    return values;
  }

  [[nodiscard]] int64_t value_of(const Expr& expr) const { return impl::evaluate(expr, sizes_); }

  void set_size(int slot, int64_t value) {
    check_size(graph_.sizes()[slot], value);
    sizes_[slot] = value;
  }

  const Graph& graph_;
  std::vector<int64_t> sizes_;
  std::span<const HostTensor> inputs_;
  std::vector<bool> live_;
  std::vector<NodeId> last_users_;
  std::unordered_map<NodeId, HostTensor> values_;
  std::map<NodeId, Results> results_;  ///< By the call, or the end of a branch or a loop.
  int64_t draws_ = 0;
};

}  // namespace

std::vector<int64_t> evaluate_all(std::span<const Expr> exprs, std::span<const int64_t> sizes) {
  std::vector<int64_t> values;
  for (const Expr& expr : exprs) values.push_back(impl::evaluate(expr, sizes));
  return values;
}

std::vector<HostTensor> evaluate(const Graph& graph, std::span<const int64_t> sizes,
                                 std::span<const HostTensor> inputs) {
  require_closed(graph);
  check_sizes(graph, sizes);
  check_inputs(graph, sizes, inputs);
  return GraphEvaluator(graph, sizes, inputs).run();
}

}  // namespace frit::impl::reference
