#include "compiler/split.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/pieces.hpp"
#include "graph/control_rules.hpp"
#include "graph/inspect.hpp"

namespace frit::impl {
namespace {

using Write = PieceCutter::Write;

/// By node: the first position in the graph at which all that it needs of control nodes is known.
std::vector<NodeId> ready_positions(const Graph& graph) {
  std::vector<NodeId> positions(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    NodeId& position = positions[id];
    for (const NodeId operand : graph[id].operands) {
      position = std::max(position, is_control(graph[operand]) ? operand + 1 : positions[operand]);
    }
    for_each_expr(graph[id], [&](const Expr& expr) {
      for_each_size(expr, [&](int slot) {
        const std::optional<NodeId> definer = graph.scopes().definer_of(slot);
        if (definer) position = std::max(position, *definer + 1);
      });
    });
  }
  return positions;
}

void add_check(Requirement requirement, Steps& steps) {
  if (steps.empty() || !std::holds_alternative<step::Check>(steps.back().kind)) {
    steps.push_back({step::Check{}});
  }
  std::get<step::Check>(steps.back().kind).requirements.push_back(std::move(requirement));
}

void add_assignment(step::Assign assign, Steps& steps) {
  if (!assign.slots.empty()) steps.push_back({std::move(assign)});
}

/// Gives `variable` memory for a value of `type` that no kernel writes.
void add_room(std::string_view name, int variable, const TensorType& type, Steps& steps) {
  if (auto bounded = bounded_count(name, type.shape)) add_check(*bounded, steps);
  steps.push_back({step::Reserve{variable, bytes_of(type)}});
}

/// Walks the control nodes in order, and has a piece cut wherever one of them needs values.
class ControlSplitter {
 public:
  ControlSplitter(const Graph& source, std::span<const int> frozen_inputs)
      : graph_(source),
        live_(source.live_nodes()),
        ready_positions_(ready_positions(source)),
        cutter_(source, live_, frozen_inputs, result_) {
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (!live_[id]) continue;
      if (graph_[id].is<prim::Result>()) {
        results_[graph_[id].operands.front()].push_back(id);
      } else if (is_control(graph_[id])) {
        waiting_.insert(id);
      }
    }
  }

  SplitGraph run() && {
    add_steps_before(graph_.node_count(), result_.steps);
    std::vector<Write> writes;
    for (const GraphOutput& output : graph_.outputs()) {
      Write& write = writes.emplace_back(
          Write{output.node, {BufferRef::Kind::Output, static_cast<int>(writes.size())}});
      if (output.reuses) write.overwrites = graph_.inputs()[*output.reuses].node;
    }
    cutter_.cut(writes, {}, within_, result_.steps);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string name_of(NodeId id) const { return std::string(graph_.name_of(id)); }

  [[nodiscard]] int position_of(NodeId result) const {
    return graph_[result].as<prim::Result>()->position;
  }

  /// Takes the waiting control nodes before `end`, which closes their subgraph, and then `end`.
  void add_steps_before(NodeId end, Steps& steps) {
    while (!waiting_.empty() && *waiting_.begin() < end) {
      const NodeId id = waiting_.extract(waiting_.begin()).value();
      const Node& node = graph_[id];
      if (const auto* requirement = node.as<prim::Require>()) {
        add_check({requirement->nonnegative, requirement->message}, steps);
      } else if (const auto* draw = node.as<prim::Draw>()) {
        steps.push_back({step::Draw{draw->slot}});
      } else if (const Expr* formula = measured_formula(node)) {
        add_assignment({name_of(id), node.as<prim::Measure>()->slots, {*formula}}, steps);
      } else if (node.is<prim::Measure>()) {
        add_measures(id, steps);
      } else if (node.is<prim::Branch>()) {
        add_branch(id, steps);
      } else if (node.is<prim::Loop>()) {
        add_loop(id, steps);
      } else if (node.is<prim::Call>()) {
        add_call(id, steps);
      }
    }
    waiting_.erase(end);
  }

  /// If `node` measures a formula of other sizes, which needs no kernel: that formula.
  [[nodiscard]] const Expr* measured_formula(const Node& node) const {
    if (!node.is<prim::Measure>()) return nullptr;
    const Node& value = graph_[node.operands.front()];
    const auto* iota = value.as<prim::Iota>();
    return iota != nullptr && value.type.shape.empty() ? &iota->value : nullptr;
  }

  /// One piece serves `first`, and the later measures of its stretch that do not depend on it.
  void add_measures(NodeId first, Steps& steps) {
    std::vector<NodeId> measures{first};
    for (auto later = waiting_.begin(); later != waiting_.end();) {
      const Node& node = graph_[*later];
      if (opens_subgraph(node) || closes_subgraph(node)) break;
      const auto* requirement = node.as<prim::Require>();
      const bool needs_kernel = node.is<prim::Measure>() && measured_formula(node) == nullptr;
      if (ready_positions_[*later] > first || !(needs_kernel || requirement != nullptr)) {
        ++later;
        continue;
      }
      if (requirement != nullptr) {
        add_check({requirement->nonnegative, requirement->message}, steps);
      } else {
        measures.push_back(*later);
      }
      later = waiting_.erase(later);
    }
    std::vector<Write> writes;
    for (const NodeId measure : measures) {
      cutter_.release_operands(measure);
      writes.push_back({graph_[measure].operands.front(), cutter_.new_variable()});
    }
    cutter_.cut(writes, {}, within_, steps);
    for (size_t k = 0; k < measures.size(); ++k) {
      steps.push_back({step::Read{name_of(measures[k]), writes[k].place.position,
                                  graph_[measures[k]].as<prim::Measure>()->slots}});
    }
  }

  void add_call(NodeId id, Steps& steps) {
    const auto& [name, attributes, types] = *graph_[id].as<prim::Call>();
    const std::string& label = graph_.label(id);
    step::Call call{label.empty() || label == name ? name : fmt::format("{} '{}'", name, label),
                    name, attributes};
    std::vector<Write> writes;
    for (const NodeId operand : graph_[id].operands) {
      std::optional<int> variable = cutter_.variable_of(operand);
      if (!variable) variable = writes.emplace_back(operand, cutter_.new_variable()).place.position;
      call.operands.push_back({*variable, graph_[operand].type.dtype, graph_[operand].type.shape});
    }
    cutter_.release_operands(id);
    cutter_.cut(writes, {}, within_, steps);
    for (const TensorType& type : types) {
      call.results.push_back({cutter_.new_variable().position, type.dtype, type.shape});
      add_room(call.op, call.results.back().variable, type, steps);
    }
    for (const NodeId result : results_[id]) {
      cutter_.set_place(result,
                        {BufferRef::Kind::Variable, call.results[position_of(result)].variable});
    }
    steps.push_back({std::move(call)});
  }

  /// Sets the sizes that `definer` defines to those of `shape`.
  void assign_sizes(NodeId definer, const Shape& shape, step::Assign& assign) const {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::optional<int> slot = size_defined_along(graph_, definer, axis)) {
        assign.slots.push_back(*slot);
        assign.values.push_back(shape[axis]);
      }
    }
  }

  void add_branch(NodeId opener, Steps& steps) {
    const NodeId other = graph_.scopes().closer_of(opener);
    const NodeId end = graph_.scopes().closer_of(other);
    cutter_.cut({}, cutter_.unstored_values_for(opener, end), within_, steps);
    for (const NodeId result : results_[end]) cutter_.set_place(result, cutter_.new_variable());

    step::Branch branch{graph_[opener].as<prim::Branch>()->condition};
    branch.if_positive = arm_steps(other, end, fmt::format("branch '{}'", name_of(opener)));
    branch.otherwise = arm_steps(end, end, fmt::format("otherwise of '{}'", name_of(opener)));
    steps.push_back({std::move(branch)});
  }

  /// Of the subgraph that `closer` closes, in the branch that ends at `end`.
  Steps arm_steps(NodeId closer, NodeId end, std::string description) {
    within_.push_back(std::move(description));
    Steps steps;
    add_steps_before(closer, steps);
    std::vector<Write> writes;
    step::Assign sizes{name_of(end)};
    for (const NodeId result : results_[end]) {
      const NodeId value = graph_[closer].operands[1 + position_of(result)];
      writes.push_back({value, cutter_.place_of(result)});
      assign_sizes(result, graph_[value].type.shape, sizes);
    }
    cutter_.release_operands(closer);
    cutter_.cut(writes, {}, within_, steps);
    add_assignment(std::move(sizes), steps);
    within_.pop_back();
    return steps;
  }

  void add_loop(NodeId opener, Steps& steps) {
    const NodeId end = graph_.scopes().closer_of(opener);
    const LoopParts parts = loop_parts(graph_[end]);
    const auto& [counter, count] = *graph_[opener].as<prim::Loop>();
    start_carried_values(parts, end, steps);
    for (const NodeId result : results_[end]) {
      if (position_of(result) >= std::ssize(parts.carried)) start_stack(result, steps);
    }

    step::Loop loop{name_of(opener), counter, count};
    if (graph_[end].as<prim::EndLoop>()->is_conditional) {
      loop.flag = cutter_.place_of(parts.carried.front()).position;
    }
    within_.push_back(fmt::format("loop '{}'", loop.op));
    add_steps_before(end, loop.body);
    end_iteration(parts, end, loop.body);
    within_.pop_back();
    steps.push_back({std::move(loop)});

    step::Assign sizes{name_of(end)};
    for (const NodeId result : results_[end]) {
      if (position_of(result) >= std::ssize(parts.carried)) continue;
      const NodeId carried = parts.carried[position_of(result)];
      cutter_.set_place(result, cutter_.place_of(carried));
      assign_sizes(result, graph_[carried].type.shape, sizes);
    }
    add_assignment(std::move(sizes), steps);
  }

  void start_carried_values(const LoopParts& parts, NodeId end, Steps& steps) {
    std::vector<Write> writes;
    step::Assign sizes{name_of(parts.opener)};
    for (const NodeId carried : parts.carried) {
      const NodeId initial = graph_[carried].operands.back();
      writes.push_back({initial, cutter_.new_variable()});
      cutter_.set_place(carried, writes.back().place);
      cutter_.release_operands(carried);
      assign_sizes(carried, graph_[initial].type.shape, sizes);
    }
    cutter_.cut(writes, cutter_.unstored_values_for(parts.opener, end), within_, steps);
    add_assignment(std::move(sizes), steps);
  }

  /// The sizes that a stack defines are 0 until an iteration sets them. One that defines none gets
  /// all its memory now.
  void start_stack(NodeId result, Steps& steps) {
    const TensorType& type = graph_[result].type;
    cutter_.set_place(result, cutter_.new_variable());
    step::Assign sizes{name_of(result)};
    assign_sizes(result, Shape(type.shape.size(), 0), sizes);
    if (!sizes.slots.empty()) return add_assignment(std::move(sizes), steps);
    add_room(name_of(result), cutter_.place_of(result).position, type, steps);
  }

  /// Writes the next values beside the carried ones, which then trade places with them.
  void end_iteration(const LoopParts& parts, NodeId end, Steps& steps) {
    std::vector<Write> writes;
    Steps swaps;
    step::Assign sizes{name_of(end)};
    for (size_t k = 0; k < parts.carried.size(); ++k) {
      const NodeId carried = parts.carried[k];
      const NodeId next = parts.next[k];
      if (next == carried) continue;
      if (patched_base(graph_, next) == carried) {
        writes.push_back({next, cutter_.place_of(carried), carried});
        continue;
      }
      writes.push_back({next, cutter_.new_variable()});
      swaps.push_back(
          {step::Swap{writes.back().place.position, cutter_.place_of(carried).position}});
      assign_sizes(carried, graph_[next].type.shape, sizes);
    }
    Steps appends;
    for (const NodeId result : results_[end]) {
      const int64_t stack = position_of(result) - std::ssize(parts.carried);
      if (stack < 0) continue;
      const NodeId value = parts.stacked[stack];
      if (std::ranges::count(writes, value, &Write::node) == 0) {
        writes.push_back({value, cutter_.new_variable()});
      }
      const BufferRef place = std::ranges::find(writes, value, &Write::node)->place;
      add_to_stack(result, graph_[value].type, place, parts.opener, appends);
    }
    cutter_.release_operands(end);
    cutter_.cut(writes, {}, within_, steps);
    std::ranges::move(appends, std::back_inserter(steps));
    add_assignment(std::move(sizes), steps);
    std::ranges::move(swaps, std::back_inserter(steps));
  }

  void add_to_stack(NodeId result, const TensorType& entry, BufferRef place, NodeId opener,
                    Steps& steps) const {
    const int slot = graph_[opener].as<prim::Loop>()->counter;
    const Expr counter = Expr::size(slot, graph_.sizes()[slot]);
    const Shape& stacked = graph_[result].type.shape;
    for (size_t axis = 0; axis < entry.shape.size(); ++axis) {
      if (!size_defined_along(graph_, result, axis + 1)) continue;
      const Expr change = entry.shape[axis] - stacked[axis + 1];
      add_check({-(min(counter, 1) * max(change, -change)),
                 fmt::format("{}: a stacked value changes its size along axis {} from {} to {}",
                             name_of(result), axis, stacked[axis + 1], entry.shape[axis])},
                steps);
    }
    const Expr bytes = bytes_of(entry);
    steps.push_back(
        {step::Append{place.position, cutter_.place_of(result).position, counter * bytes, bytes}});
    Shape shape = entry.shape;
    shape.insert(shape.begin(), counter + 1);
    step::Assign sizes{name_of(result)};
    assign_sizes(result, shape, sizes);
    add_assignment(std::move(sizes), steps);
  }

  const Graph& graph_;
  std::vector<bool> live_;
  std::vector<NodeId> ready_positions_;
  SplitGraph result_;
  PieceCutter cutter_;
  std::set<NodeId> waiting_;                       ///< The control nodes that have no step yet.
  std::map<NodeId, std::vector<NodeId>> results_;  ///< By their operand.
  std::vector<std::string> within_;
};

SplitGraph as_one_piece(const Graph& source, std::span<const int> frozen_inputs) {
  Piece piece{.graph = source, .frozen_inputs = {frozen_inputs.begin(), frozen_inputs.end()}};
  for (int position = 0; position < std::ssize(source.inputs()); ++position) {
    piece.inputs.push_back({BufferRef::Kind::Input, position});
  }
  for (int position = 0; position < std::ssize(source.outputs()); ++position) {
    piece.outputs.push_back({BufferRef::Kind::Output, position});
  }
  SplitGraph result{.steps = {{step::Launches{0}}}};
  result.pieces.push_back(std::move(piece));
  return result;
}

}  // namespace

SplitGraph split_at_control(const Graph& source, std::span<const int> frozen_inputs) {
  if (!source.scopes().has_control()) return as_one_piece(source, frozen_inputs);
  require_closed(source);
  return ControlSplitter(source, frozen_inputs).run();
}

}  // namespace frit::impl
