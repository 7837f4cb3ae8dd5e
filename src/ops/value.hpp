// What every composite op is written with: a node together with its graph, and checks on shapes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl::ops {

/// A node of a graph that is being built. The accessors give copies, since nodes move as it grows.
class Value {
 public:
  Value(Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  [[nodiscard]] Graph& graph() const { return *graph_; }
  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] DType dtype() const { return node().type.dtype; }
  [[nodiscard]] Shape shape() const { return node().type.shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(node().type.shape.size()); }
  [[nodiscard]] Expr size(int axis) const { return node().type.shape.at(axis); }
  /// The value of every element, if they are known to be one constant.
  [[nodiscard]] std::optional<Scalar> uniform_value() const;

 private:
  [[nodiscard]] const Node& node() const { return (*graph_)[id_]; }

  Graph* graph_;
  NodeId id_;
};

/// Axes as users give them: a negative one counts from the end.
using Axes = std::vector<int64_t>;

[[nodiscard]] std::vector<NodeId> ids_of(std::span<const Value> values);

/// `axis` in [0, rank).
[[nodiscard]] int resolve_axis(int64_t axis, int rank);
/// Each of `axes` in [0, rank), in the order given. None may repeat.
[[nodiscard]] std::vector<int> resolve_axes(const Axes& axes, int rank);
/// first, first + 1, ..., end - 1.
[[nodiscard]] Axes axis_range(int first, int end);

/// States that `nonnegative` >= 0: an error now, a check before each run, or nothing if proven.
void require_nonnegative(Graph& graph, const Expr& nonnegative, const std::string& message);
/// States that `a` equals `b` in the same way, and gives the simpler of the two.
Expr require_equal(Graph& graph, const Expr& a, const Expr& b);
/// An expression that is not negative exactly where `a` equals `b`.
[[nodiscard]] Expr equality(const Expr& a, const Expr& b);
/// Whether `nonnegative` >= 0, if that is proven, already required, or seen in the graph's example.
[[nodiscard]] std::optional<bool> known_answer(const Graph& graph, const Expr& nonnegative);
/// Decides whether `nonnegative` >= 0, for an op whose form depends on that: by the `known_answer`,
/// or else as it `usually` is. The answer becomes a requirement, so the graph refuses the calls
/// that need the other form. `fact` words the condition, as in "size n is 1".
[[nodiscard]] bool holds(Graph& graph, const Expr& nonnegative, bool usually,
                         std::string_view fact);
void require_same_type(std::span<const Value> values);
void require_accepted(Operands operands, DType type);

}  // namespace frit::impl::ops
