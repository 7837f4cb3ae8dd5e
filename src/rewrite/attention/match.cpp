#include "rewrite/attention/match.hpp"

#include <algorithm>
#include <set>

#include "rewrite/attention/rows.hpp"
#include "support/interrupt.hpp"

namespace frit::impl::attention {
namespace {

/// Bounds the recursion, and the search through products of products.
constexpr int kMostSteps = 24;

using Users = std::vector<std::vector<NodeId>>;  ///< By node. An output counts as its own user.

Users find_users(const Graph& graph) {
  const std::vector<bool> live = graph.live_nodes();
  Users users(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!live[id]) continue;
    for (const NodeId operand : graph[id].operands) users[operand].push_back(id);
  }
  for (const GraphOutput& output : graph.outputs()) users[output.node].push_back(output.node);
  return users;
}

/// `roots` and all that they are computed from, as far as that is no earlier than `first`.
std::set<NodeId> ancestors_from(const Graph& graph, std::vector<NodeId> roots, NodeId first) {
  std::set<NodeId> found;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (id < first || !found.insert(id).second) continue;
    roots.insert(roots.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  return found;
}

bool is_zero(const Node& node) {
  const auto* fill = node.as<prim::Fill>();
  return fill != nullptr && fill->value.to_double() == 0;
}

/// The operands of `node` that it is a multiple of.
std::vector<size_t> scaled_operands(const Graph& graph, const Node& node) {
  if (is_float_cast(graph, node) || node.op() == Op::Div) return {0};
  if (node.op() == Op::Mul) return {0, 1};
  if (node.op() != Op::Select) return {};
  if (is_zero(graph[node.operands[2]])) return {1};
  return is_zero(graph[node.operands[1]]) ? std::vector<size_t>{2} : std::vector<size_t>();
}

/// The axis of `shape` that the row runs along, if `index` visits all of that axis in order.
std::optional<int> axis_of_row(const Index& index, const Shape& shape) {
  std::optional<int> found;
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    if (std::ranges::count(index_slots(index[axis]), kAlongRow) == 0) continue;
    if (found || index[axis] != Expr::index(kAlongRow, shape[axis])) return std::nullopt;
    found = axis;
  }
  return found;
}

/// The order of the axes of `rows` in which they are the digits of `position`, if they are.
std::optional<std::vector<int64_t>> digit_order(Expr position, const Shape& rows) {
  const Index digits = identity_index(rows);
  std::vector<int64_t> open;
  std::vector<int64_t> order;
  for (int64_t axis = 0; axis < std::ssize(rows); ++axis)
    (rows[axis] == 1 ? order : open).push_back(axis);
  for (Expr place_value = 1; !open.empty();) {
    const auto digit = std::ranges::find_if(open, [&](int64_t axis) {
      return coefficient_of(position, static_cast<int>(axis)) == place_value;
    });
    if (digit == open.end()) return std::nullopt;
    position = position - (digits[*digit] * place_value);
    place_value = place_value * rows[*digit];
    order.insert(order.begin(), *digit);
    open.erase(digit);
  }
  return position == 0 ? std::optional(order) : std::nullopt;
}

class Matcher {
 public:
  Matcher(const Graph& graph, const Users& users, NodeId contraction, size_t side)
      : graph_(graph), users_(users), match_{contraction, side} {}

  std::optional<Match> run() && {
    const NodeId weights = graph_[match_.contraction].operands[match_.side];
    rows_ = graph_[weights].type.shape;
    const Index index = row_index(rows_, static_cast<int>(rows_.size()) - 1);
    rows_.pop_back();
    if (!trace_back(weights, index)) return std::nullopt;
    find_scores();
    follow_users(match_.scores, /*is_weight=*/false);
    std::ranges::sort(match_.reductions);
    if (match_.reductions.empty() || !has_no_other_users() || !find_late_operands()) {
      return std::nullopt;
    }
    return std::move(match_);
  }

 private:
  [[nodiscard]] bool others_are_uniform(const Node& node, size_t through,
                                        const Index& index) const {
    for (size_t position = 0; position < node.operands.size(); ++position) {
      if (position != through && !is_uniform(graph_, node.operands[position], index)) return false;
    }
    return true;
  }

  /// Looks for an exponential that the node `id`, at `index`, is a multiple of.
  bool trace_back(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    if (--budget_ < 0) return false;
    match_.path.push_back(id);
    if (node.op() == Op::Exp && take_rows(node.type.shape, index)) return true;
    const auto* view = node.as<prim::View>();
    if (view != nullptr && !view->fill &&
        trace_back(node.operands.front(), compose(view->map, index))) {
      return true;
    }
    for (const size_t through : scaled_operands(graph_, node)) {
      const bool is_uniform = others_are_uniform(node, through, index);
      if ((!is_uniform && node.op() == Op::Div) || !trace_back(node.operands[through], index)) {
        continue;
      }
      match_.steps[id] = {id, through, is_uniform};
      return true;
    }
    match_.path.pop_back();
    return false;
  }

  /// Whether the contraction's rows, which lie at `index`, are those of `shape`, each once.
  bool take_rows(Shape shape, Index index) {
    const std::optional<int> axis = axis_of_row(index, shape);
    if (!axis) return false;
    own_index_ = row_index(shape, match_.axis = *axis);
    shape.erase(shape.begin() + *axis);
    index.erase(index.begin() + *axis);
    const auto order = digit_order(rejoin_divisions(flatten(index, shape)), rows_);
    if (order) match_.row_order = *order;
    return order && element_count(shape) == element_count(rows_);
  }

  /// Whether `node` subtracts from `scores` a value for each row that comes from those scores. Any
  /// other value may be so large that the rounding of the difference matters.
  [[nodiscard]] bool shifts(const Node& node, NodeId scores) const {
    return node.op() == Op::Sub && others_are_uniform(node, 0, own_index_) &&
           ancestors_from(graph_, {node.operands[1]}, scores).contains(scores);
  }

  [[nodiscard]] bool keeps_precision(const Node& node) const {
    return is_float_cast(graph_, node) &&
           node.type.dtype == compute_type(graph_[node.operands[0]].type.dtype);
  }

  /// The scores are what the first shift applies to.
  void find_scores() {
    NodeId id = match_.scores = graph_[match_.path.back()].operands.front();
    for (int step = 0; step < kMostSteps; ++step) {
      const Node& node = graph_[id];
      if (!keeps_precision(node) && node.op() != Op::Sub) return;
      id = node.operands.front();
      if (node.op() != Op::Sub) continue;
      if (!shifts(node, id)) return;
      match_.scores = id;
    }
  }

  /// Takes in the reductions of `id`, which holds shifted scores or weights, and the steps from it.
  void follow_users(NodeId id, bool is_weight, int depth = 0) {
    for (const NodeId user : users_[id]) {
      const Node& node = graph_[user];
      if (user == id || depth > kMostSteps || !followed_.insert(user).second) continue;
      if (const auto* reduce = node.as<prim::Reduce>()) {
        const bool fits =
            is_weight ? is_sum(reduce->reduction) : reduce->reduction == Reduction::Max;
        if (fits && reduce->axes == std::vector{match_.axis}) match_.reductions.push_back(user);
      } else if (const std::optional<size_t> through = step_through(node, id, is_weight)) {
        match_.steps.try_emplace(user, Step{user, *through});
        follow_users(user, is_weight || node.op() == Op::Exp, depth + 1);
      } else {
        followed_.erase(user);  // It may be a step from another of its operands.
      }
    }
  }

  [[nodiscard]] std::optional<size_t> step_through(const Node& node, NodeId from,
                                                   bool is_weight) const {
    if (!is_weight) {
      const bool is_step =
          node.op() == Op::Exp || keeps_precision(node) || shifts(node, match_.scores);
      return is_step && node.operands.front() == from ? std::optional<size_t>(0) : std::nullopt;
    }
    for (const size_t through : scaled_operands(graph_, node)) {
      if (node.operands[through] == from && others_are_uniform(node, through, own_index_))
        return through;
    }
    return std::nullopt;
  }

  /// Whether the rewrite leaves no weights alive. Steps that lead to no reduction are not its
  /// parts.
  bool has_no_other_users() {
    std::set<NodeId> parts(match_.path.begin(), match_.path.end());
    std::vector<NodeId> ends = match_.reductions;
    ends.push_back(match_.path.back());
    for (const NodeId end : ends) {
      parts.insert(end);
      for (NodeId id = graph_[end].operands.front(); id != match_.scores;) {
        if (!match_.steps.contains(id)) return false;
        parts.insert(id);
        id = graph_[id].operands[match_.steps.at(id).through];
      }
    }
    std::erase_if(match_.steps, [&](const auto& step) { return !parts.contains(step.first); });
    return std::ranges::all_of(parts, [&](NodeId part) {
      const auto is_inside = [&](NodeId user) {
        return user != part && (parts.contains(user) || user == match_.contraction);
      };
      return graph_[part].is<prim::Reduce>() || std::ranges::all_of(users_[part], is_inside);
    });
  }

  /// The reductions become parts of the contraction, so its other operands must move before them.
  /// Those may hold no reduction, which might in turn need one of these.
  bool find_late_operands() {
    std::vector<NodeId> needed{graph_[match_.contraction].operands[1 - match_.side]};
    for (const auto& [id, step] : match_.steps) {
      if (step.is_uniform) continue;
      for (size_t position = 0; const NodeId operand : graph_[id].operands) {
        if (position++ != step.through) needed.push_back(operand);
      }
    }
    for (const NodeId id : ancestors_from(graph_, needed, match_.scores + 1)) {
      if (match_.steps.contains(id)) return false;
      if (id < match_.reductions.front() || graph_[id].is<prim::Input>()) continue;
      if (graph_[id].is<prim::Reduce>()) return false;
      match_.late_operands.push_back(id);
    }
    return true;
  }

  const Graph& graph_;
  const Users& users_;
  Match match_;
  Shape rows_;       ///< The contraction's batch and row axes.
  Index own_index_;  ///< Of a row of the scores.
  std::set<NodeId> followed_;
  int budget_ = kMostSteps;
};

bool could_stream(const Node& node) {
  const auto* contract = node.as<prim::Contract>();
  return contract != nullptr && contract->depth_axes == 1 && is_float(node.type.dtype);
}

}  // namespace

std::vector<Match> find_matches(const Graph& graph, const Filter& is_wanted) {
  const Users users = find_users(graph);
  std::vector<Match> matches;
  std::set<NodeId> taken;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    poll_interrupt();
    for (const size_t side : {0, 1}) {
      if (users[id].empty() || !could_stream(graph[id]) || !is_wanted(graph[id], side)) continue;
      std::optional<Match> match = Matcher(graph, users, id, side).run();
      const auto is_taken = [&](NodeId reduction) { return taken.contains(reduction); };
      if (!match || std::ranges::any_of(match->reductions, is_taken)) continue;
      taken.insert(match->reductions.begin(), match->reductions.end());
      matches.push_back(*std::move(match));
      break;
    }
  }
  return matches;
}

}  // namespace frit::impl::attention
