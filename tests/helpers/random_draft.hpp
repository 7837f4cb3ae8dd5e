// A random graph in the making. The sizes of its trials are chosen as it grows, so each step knows
// the numbers behind a symbolic shape. A *scenario* is a value for each size. There is one for each
// trial, and more for the values that computed sizes might take.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "helpers/random.hpp"
#include "helpers/random_graph.hpp"
#include "ops/registry.hpp"

namespace frit::impl::testing {

/// The bound of `small_integers`.
inline constexpr double kSmall = 7;

/// A tensor, and what is known about its elements.
struct Value {
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  NodeId node = 0;
  /// If this is finite, all elements are integers of at most this magnitude.
  double bound = kUnbounded;
  /// How far two correct evaluations can differ, relatively. The sign of a zero or a NaN always
  /// can.
  double error = 0;

  [[nodiscard]] bool exact() const { return error == 0; }
};

/// Whether values of `type` can have a `bound`: it is a real number type with a zero.
[[nodiscard]] bool holds_integers(DType type);

/// `node`, each element of which comes from one of `sources`.
[[nodiscard]] Value taken_from(NodeId node, const std::vector<Value>& sources);

class Draft {
 public:
  /// Gives the value of a size in one scenario.
  using Evaluate = std::function<int64_t(const Expr& size)>;
  /// How much was on offer when a subgraph began.
  struct Mark {
    size_t kept_count = 0;
    size_t length_count = 0;
    int size_count = 0;
  };

  explicit Draft(uint64_t seed);

  [[nodiscard]] Random& random() { return random_; }
  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] DType dtype(const Value& value) const { return graph_[value.node].type.dtype; }
  [[nodiscard]] Shape shape(const Value& value) const { return graph_[value.node].type.shape; }
  /// An op of the registry with one result.
  NodeId apply(std::string_view op, const std::vector<NodeId>& operands,
               const ops::Attributes& attributes = {});

  /// Over all scenarios.
  [[nodiscard]] int64_t least(const Expr& size) const;
  [[nodiscard]] int64_t most(const Expr& size) const;
  /// Whether a tensor of this shape is quick enough to check.
  [[nodiscard]] bool affordable(const Shape& shape) const;

  DType any_dtype();
  /// A constant, a new symbol, or a formula of earlier sizes.
  Expr any_size(int64_t limit);
  Value any_input(const TensorType& type);
  Value small_input(const TensorType& type);
  /// Random bits and special values, which are exact down to the sign of a NaN.
  Value wild_input(const TensorType& type);
  /// Its elements lie in [0, size).
  Value index_input(const Shape& shape, const Expr& size);

  /// Offers a value to later steps and to the outputs.
  void keep(const Value& value) { kept_.push_back(value); }
  /// One of those, most often a late one.
  Value pick();
  [[nodiscard]] const std::vector<Value>& kept() const { return kept_; }
  /// The inputs whose elements do not share memory.
  [[nodiscard]] const std::vector<Value>& writable_inputs() const { return writable_inputs_; }

  [[nodiscard]] Mark mark() const;
  /// Withdraws the values and the sizes of a subgraph that ends.
  void forget_since(const Mark& mark);
  /// `type` with small constants in place of the sizes that were computed since `mark`.
  [[nodiscard]] TensorType known_before(const Mark& mark, TensorType type) const;
  /// Whether the graph still has room for a branch, a loop or a measure.
  [[nodiscard]] bool may_compute_sizes() const;
  /// Whether `size` has a symbol that `add_computed` has not been told of.
  [[nodiscard]] bool is_unknown(const Expr& size) const;
  /// Offers a new symbol that the run computes, and takes the values that it might have.
  void add_computed(const Expr& symbol,
                    const std::function<std::vector<int64_t>(const Evaluate&)>& possible);

  void add_output(const Value& value, std::optional<NodeId> reused_input = {});
  [[nodiscard]] RandomCase finish() &&;

 private:
  using Sizes = std::vector<int64_t>;  ///< By slot.
  using MakeElement = std::function<Scalar(const Sizes& sizes)>;

  [[nodiscard]] bool has_computed_sizes(const Shape& shape) const;
  Expr add_symbol(const std::vector<int64_t>& value_in_each_trial);
  Expr formula_of(const Expr& size);
  Shape first_shape();
  int64_t short_size(int64_t limit);
  Strides permuted_strides(const Shape& shape, bool with_gaps);
  Strides input_strides(const Shape& shape, bool may_overlap);
  Value add_input(const TensorType& type, double bound, const MakeElement& make_element);
  NodeId repeated_constant(const TensorType& type, const MakeElement& make_element);

  Random random_;
  Graph graph_;
  int64_t element_limit_;
  std::vector<Sizes> sizes_;  ///< By scenario. The first ones are those of the trials.
  std::set<int> known_computed_slots_;
  std::vector<Expr> lengths_;  ///< What `any_size` has given, other than constants.
  std::vector<Trial> trials_;
  std::vector<Value> kept_;
  std::vector<Value> writable_inputs_;
};

// Steps, which make a value from `x`. One that does not suit `x` gives nothing.

[[nodiscard]] std::optional<Value> random_view(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_concat(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_gather(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_scatter(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_map(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_cast(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_reduction(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_normalization(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_scan(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_sort(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_contraction(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_convolution(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_attention(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_measure(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_branch(Draft& draft, const Value& x);
[[nodiscard]] std::optional<Value> random_loop(Draft& draft, const Value& x);

/// Takes from 1 to `most_steps` steps of any kind.
void grow_with_control(Draft& draft, int64_t most_steps);

/// An exact value of this type: an earlier one, a new input, a constant or a broadcast.
[[nodiscard]] Value operand_of_type(Draft& draft, const TensorType& type);
/// Exact floats in [-kSmall, kSmall] that depend on `x`, which is exact.
[[nodiscard]] Value small_integers(Draft& draft, const Value& x);
/// `x` is exact.
[[nodiscard]] Value cast_to(Draft& draft, const Value& x, DType type);

}  // namespace frit::impl::testing
