// Scalar ops on numbers that depend on the graph's sizes.
#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::onnx {

/// A float whose value is `numerator / denominator`. Exporters write `n // 2` and `ceil(n / 2)` in
/// floats, and a fraction carries such a value to where it becomes an integer again.
struct Fraction {
  Expr numerator;
  int64_t denominator = 1;  ///< Positive.
  /// The float is the one nearest to the quotient, and may differ from it.
  bool is_rounded = false;
  /// Each is not negative if the steps that led here were exact.
  std::vector<Expr> conditions;

  bool operator==(const Fraction&) const = default;
};

/// A number, or what depends on the sizes: an integer or a bool, or a float.
using Element = std::variant<Scalar, Expr, Fraction>;

/// Ends an evaluation whose result cannot be known.
struct Unknowable {};

/// The value of an integer or a bool.
[[nodiscard]] Expr to_expr(const Element& element);
/// `value` as an element of an integer type, or a bool. It may throw `Unknowable`.
[[nodiscard]] Element to_element(const Expr& value, DType type);

/// What the op gives, bit for bit, or `Unknowable`. `type` is that of the operands. A formula that
/// holds only while floats are exact makes that a requirement of `graph`.
[[nodiscard]] Element apply_op(Graph& graph, Op op, std::span<const Element> operands, DType type,
                               DType result);

}  // namespace frit::impl::onnx
