#include "graph/control_rules.hpp"

#include <algorithm>
#include <tuple>

#include "support/error.hpp"

namespace frit::impl {
namespace {

std::optional<int> slot_of(const Expr& size) {
  const AtomNode* atom = size.as_atom();
  return atom != nullptr && atom->kind == AtomKind::Size ? std::optional(atom->slot) : std::nullopt;
}

/// `size`, unless it changes within a subgraph that has ended.
std::optional<Expr> if_known(const Graph& graph, const Expr& size) {
  const Scopes& scopes = graph.scopes();
  bool is_known = true;
  for_each_size(size, [&](int slot) {
    const std::optional<NodeId> definer = scopes.definer_of(slot);
    is_known &= !definer || scopes.is_visible(*definer);
  });
  return is_known ? std::optional(size) : std::nullopt;
}

/// One rule per primitive. Those of tensors set the type.
class ControlVerifier {
 public:
  ControlVerifier(const Graph& graph, const Node& node)
      : graph_(graph), scopes_(graph.scopes()), node_(node) {}

  Verified run() && {
    std::visit(*this, node_.primitive);
    return std::move(result_);
  }

  void operator()(const prim::Measure& measure) {
    check(node_.operands.size() == 1, "it takes one operand");
    const TensorType& type = tensor(node_.operands.front());
    check(type.dtype == DType::I64 && element_count(type.shape) == std::ssize(measure.slots),
          "it needs an i64 for each of {} sizes, and is given {}", measure.slots.size(), type);
    for (const int slot : measure.slots) define(slot);
  }

  void operator()(const prim::Draw& draw) {
    check(node_.operands.empty(), "it takes no operand");
    define(draw.slot);
  }

  void operator()(const prim::Require& requirement) {
    check(node_.operands.empty(), "it takes no operand");
    verify_symbols(graph_, requirement.nonnegative, {}, prim::Require::kName);
  }

  void operator()(const prim::Branch& branch) {
    check_opening();
    verify_symbols(graph_, branch.condition, {}, prim::Branch::kName);
  }

  void operator()(const prim::Otherwise& /*otherwise*/) {
    for (const NodeId value : after_opener<prim::Branch>()) std::ignore = tensor(value);
  }

  void operator()(const prim::EndBranch& /*end*/) {
    const std::span<const NodeId> second = after_opener<prim::Otherwise>();
    const auto first = std::span(graph_[node_.operands.front()].operands).subspan(1);
    check(first.size() == second.size(), "its subgraphs give {} and {} values", first.size(),
          second.size());
    for (size_t position = 0; position < first.size(); ++position) {
      const TensorType& a = tensor(first[position]);
      const TensorType& b = tensor(second[position]);
      check(a.dtype == b.dtype && a.shape.size() == b.shape.size(),
            "its subgraphs give {} and {} as value {}", a, b, position);
    }
  }

  void operator()(const prim::Loop& loop) {
    check_opening();
    if (loop.count) verify_symbols(graph_, *loop.count, {}, prim::Loop::kName);
    const bool counts_itself = loop.count && has_size(*loop.count, loop.counter);
    check(!counts_itself, "its count depends on its counter");
    define(loop.counter);
  }

  void operator()(const prim::Carried& /*carried*/) {
    const std::span<const NodeId> initial = after_opener<prim::Loop>();
    check(initial.size() == 1 && initial.front() < node_.operands.front(),
          "it takes the loop, and one value from before the loop");
    const TensorType& type = tensor(initial.front());
    take_stated_shape({type.dtype, {type.shape.begin(), type.shape.end()}});
  }

  void operator()(const prim::EndLoop& end) {
    const int64_t given = std::ssize(after_opener<prim::Loop>());
    check(end.carried >= 0 && 2 * int64_t{end.carried} <= given,
          "it needs a next value for each of {} carried ones", end.carried);
    const LoopParts parts = loop_parts(node_);
    check(std::ranges::equal(parts.carried, carried_by(graph_, parts.opener)),
          "it must list the carried values of the loop, in order");
    for (size_t position = 0; position < parts.next.size(); ++position) {
      check_next(parts.carried[position], tensor(parts.next[position]));
    }
    for (const NodeId value : parts.stacked) {
      const DType type = tensor(value).dtype;
      check(bit_width(type) % 8 == 0, "it cannot stack the packed type {}", type);
    }
    if (end.is_conditional) {
      check(!parts.carried.empty() && tensor(parts.carried.front()) == TensorType{DType::Bool},
            "the condition, which is the first carried value, must be a bool of rank 0");
    } else {
      check(graph_[parts.opener].as<prim::Loop>()->count.has_value(),
            "the loop has neither a count nor a condition, so it would never end");
    }
  }

  void operator()(const prim::Call& call) {
    for (const NodeId operand : node_.operands) std::ignore = tensor(operand);
    check(!call.results.empty(), "it has no result");
    for (const auto& [dtype, shape] : call.results) {
      check(std::ssize(shape) <= kMaxRank, "the rank {} is above {}", shape.size(), kMaxRank);
      for (const Expr& size : shape) {
        verify_symbols(graph_, size, {}, call.op);
        Requirement nonnegative{
            size, fmt::format("{}: the shape {} has a negative size", call.op, shape)};
        if (is_undecided(nonnegative)) result_.requirements.push_back(std::move(nonnegative));
      }
    }
  }

  void operator()(const prim::Result& result) {
    check(node_.operands.size() == 1, "it takes one operand");
    const NodeId end = node_.operands.front();
    check(is_end(graph_[end]) || graph_[end].is<prim::Call>(),
          "it takes the end of a branch or of a loop, or a call");
    check(scopes_.scope_of(end) == scopes_.innermost(), "it is in another subgraph than its end");
    check(result.position >= 0 && result.position < result_count(graph_[end]),
          "there is no result {}", result.position);
    take_stated_shape(result_outline(graph_, end, result.position));
  }

  template <class Other>
  void operator()(const Other& /*primitive*/) {
    internal_error("a tensor primitive is verified as one of control");
  }

 private:
  template <class... Args>
  void check(bool condition, fmt::format_string<const Args&...> problem,
             const Args&... arguments) const {
    if (condition) return;
    fail(Status::InvalidGraph, "{}: {}", op_name(graph_, node_),
         fmt::format(problem, arguments...));
  }

  [[nodiscard]] const TensorType& tensor(NodeId id) const {
    check(is_tensor(graph_[id]), "'{}' is no tensor", graph_.name_of(id));
    return graph_[id].type;
  }

  static bool has_size(const Expr& expr, int wanted) {
    bool is_found = false;
    for_each_size(expr, [&](int slot) { is_found |= slot == wanted; });
    return is_found;
  }

  void check_opening() const {
    check(node_.operands.empty(), "it takes no operand");
    check(std::ssize(scopes_.open()) < kMaxSubgraphDepth, "subgraphs nest more than {} deep",
          kMaxSubgraphDepth);
  }

  /// The operands but the first, which must be the `Opener` of the innermost subgraph.
  template <class Opener>
  [[nodiscard]] std::span<const NodeId> after_opener() const {
    check(!node_.operands.empty() && node_.operands.front() == scopes_.innermost() &&
              graph_[node_.operands.front()].is<Opener>(),
          "its first operand must be the '{}' of the innermost open subgraph", Opener::kName);
    return std::span(node_.operands).subspan(1);
  }

  void check_next(NodeId carried, const TensorType& next) const {
    const TensorType& type = graph_[carried].type;
    bool fits = next.dtype == type.dtype && next.shape.size() == type.shape.size();
    for (size_t axis = 0; fits && axis < type.shape.size(); ++axis) {
      fits = next.shape[axis] == type.shape[axis] || size_defined_along(graph_, carried, axis);
    }
    check(fits, "'{}' is {}, but its next value is {}", graph_.name_of(carried), type, next);
  }

  void define(int slot) {
    check(slot >= 0 && slot < std::ssize(graph_.sizes()), "there is no size {}", slot);
    check(scopes_.is_new(slot) && std::ranges::count(result_.defined, slot) == 0,
          "it cannot define size {}, which is already in use", graph_.sizes()[slot].name);
    result_.defined.push_back(slot);
  }

  void take_stated_shape(const ResultOutline& outline) {
    const Shape& stated = node_.type.shape;
    check(stated.size() == outline.sizes.size(), "it has {} axes, but its stated shape is {}",
          outline.sizes.size(), stated);
    check(std::ssize(stated) <= kMaxRank, "the rank {} is above {}", stated.size(), kMaxRank);
    for (size_t axis = 0; axis < stated.size(); ++axis) {
      if (stated[axis] == outline.sizes[axis]) continue;
      check(!graph_[node_.operands.front()].is<prim::Call>(),
            "the call states another shape than {}", stated);
      const std::optional<int> slot = slot_of(stated[axis]);
      check(slot && stated[axis].bounds().min >= 0,
            "axis {} of {} needs a new size, which cannot be negative", axis, stated);
      verify_symbols(graph_, stated[axis], {}, op_name(graph_, node_));
      define(slot.value_or(0));
    }
    result_.type = {outline.dtype, stated};
  }

  const Graph& graph_;
  const Scopes& scopes_;
  const Node& node_;
  Verified result_;
};

ResultOutline loop_outline(const Graph& graph, const Node& end, size_t position) {
  const LoopParts parts = loop_parts(end);
  const bool is_stack = position >= parts.carried.size();
  const TensorType& type =
      graph[is_stack ? parts.stacked[position - parts.carried.size()] : parts.carried[position]]
          .type;
  ResultOutline outline{type.dtype};
  if (is_stack) {
    const std::optional<Expr>& count = graph[parts.opener].as<prim::Loop>()->count;
    const bool may_end_early = end.as<prim::EndLoop>()->is_conditional;
    outline.sizes.push_back(may_end_early ? std::nullopt : std::optional(max(count.value(), 0)));
  }
  for (const Expr& size : type.shape) outline.sizes.push_back(if_known(graph, size));
  return outline;
}

}  // namespace

Verified verify_control(const Graph& graph, const Node& node) {
  return ControlVerifier(graph, node).run();
}

void require_closed(const Graph& graph) {
  const NodeId opener = graph.scopes().innermost();
  if (opener == Scopes::kOutermost) return;
  fail(Status::InvalidGraph, "the {} '{}' has no end",
       graph[opener].is<prim::Loop>() ? "loop" : "branch", graph.name_of(opener));
}

LoopParts loop_parts(const Node& end) {
  const size_t count = end.as<prim::EndLoop>()->carried;
  const auto values = std::span(end.operands).subspan(1);
  return {end.operands.front(), values.first(count), values.subspan(count, count),
          values.subspan(2 * count)};
}

std::vector<NodeId> carried_by(const Graph& graph, NodeId loop) {
  std::vector<NodeId> carried;
  for (NodeId id = loop; id < graph.node_count(); ++id) {
    if (graph[id].is<prim::Carried>() && graph[id].operands.front() == loop) carried.push_back(id);
  }
  return carried;
}

int result_count(const Node& end) {
  if (const auto* call = end.as<prim::Call>()) return static_cast<int>(call->results.size());
  const auto* loop = end.as<prim::EndLoop>();
  return static_cast<int>(end.operands.size()) - 1 - (loop == nullptr ? 0 : loop->carried);
}

ResultOutline result_outline(const Graph& graph, NodeId end, int position) {
  const Node& node = graph[end];
  if (node.is<prim::EndLoop>()) return loop_outline(graph, node, position);
  if (const auto* call = node.as<prim::Call>()) {
    const auto& [dtype, shape] = call->results[position];
    return {dtype, {shape.begin(), shape.end()}};
  }
  const TensorType& first = graph[graph[node.operands.front()].operands[position + 1]].type;
  const TensorType& second = graph[node.operands[position + 1]].type;
  ResultOutline outline{first.dtype};
  for (size_t axis = 0; axis < first.shape.size(); ++axis) {
    const bool agree = first.shape[axis] == second.shape[axis];
    outline.sizes.push_back(agree ? if_known(graph, first.shape[axis]) : std::nullopt);
  }
  return outline;
}

std::optional<int> size_defined_along(const Graph& graph, NodeId id, size_t axis) {
  const std::optional<int> slot = slot_of(graph[id].type.shape[axis]);
  return slot && graph.scopes().definer_of(*slot) == id ? slot : std::nullopt;
}

}  // namespace frit::impl
