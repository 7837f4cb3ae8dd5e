#include "ops/value.hpp"

#include <algorithm>
#include <numeric>

#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::ops {

std::optional<Scalar> Value::uniform_value() const {
  if (const auto* fill = node().as<prim::Fill>()) return fill->value;
  return std::nullopt;
}

std::vector<NodeId> ids_of(std::span<const Value> values) {
  std::vector<NodeId> ids;
  for (const Value& value : values) ids.push_back(value.id());
  return ids;
}

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, Status::InvalidShape, "axis {} is out of range for rank {}",
          axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Axes& axes, int rank) {
  require(rank <= kMaxRank, Status::InvalidShape, "the rank {} is above {}", rank, kMaxRank);
  std::vector<int> resolved;
  for (const int64_t given : axes) {
    const int axis = resolve_axis(given, rank);
    require(std::ranges::count(resolved, axis) == 0, Status::InvalidShape, "axis {} is given twice",
            axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Axes axis_range(int first, int end) {
  Axes axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

void require_nonnegative(Graph& graph, const Expr& nonnegative, const std::string& message) {
  require(!provably_lt(nonnegative, 0), Status::InvalidShape, "{}", message);
  if (provably_nonnegative(nonnegative)) return;
  const std::string& op = graph.current_label();
  graph.add_requirement(nonnegative, op.empty() ? message : fmt::format("{}: {}", op, message));
}

Expr require_equal(Graph& graph, const Expr& a, const Expr& b) {
  if (a == b) return a;
  const std::string message = fmt::format("sizes {} and {} differ", a, b);
  require(!provably_lt(a, b) && !provably_lt(b, a), Status::InvalidShape, "{}", message);
  require_nonnegative(graph, a - b, message);
  require_nonnegative(graph, b - a, message);
  return b.complexity() < a.complexity() ? b : a;
}

Expr equality(const Expr& a, const Expr& b) {
  return min(a - b, b - a);
}

std::optional<bool> known_answer(const Graph& graph, const Expr& nonnegative) {
  if (const auto value = graph.example_value(nonnegative)) return *value >= 0;
  if (graph.is_required(nonnegative) || provably_nonnegative(nonnegative)) return true;
  if (graph.is_required(-nonnegative - 1) || provably_lt(nonnegative, 0)) return false;
  return std::nullopt;
}

bool holds(Graph& graph, const Expr& nonnegative, bool usually, std::string_view fact) {
  const bool answer = known_answer(graph, nonnegative).value_or(usually);
  const Expr stated = answer ? nonnegative : -nonnegative - 1;
  if (stated.is_constant()) return answer;
  const std::string message =
      fmt::format("the graph is only for calls where it is {} that {}", answer, fact);
  if (graph.example_value(stated)) {
    graph.add_guard({stated, message});
  } else {
    require_nonnegative(graph, stated, message);
  }
  return answer;
}

void require_same_type(std::span<const Value> values) {
  for (const Value& value : values) {
    require(value.dtype() == values.front().dtype(), Status::InvalidDataType,
            "types {} and {} differ; cast one of them", values.front().dtype(), value.dtype());
  }
}

void require_accepted(Operands operands, DType type) {
  require(accepts(operands, type), Status::InvalidDataType, "it is not defined for {}", type);
}

}  // namespace frit::impl::ops
