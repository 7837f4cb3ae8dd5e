#include "onnx/formulas.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "reference/scalar_ops.hpp"
#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::onnx {
namespace {

constexpr int64_t kMaxComplexity = 64;

/// 1 if `value` is positive, and else 0.
Expr is_positive(const Expr& value) {
  if (provably_lt(0, value)) return 1;
  return provably_le(value, 0) ? 0 : min(max(value, 0), 1);
}

Expr differs(const Expr& a, const Expr& b) {
  return is_positive(a - b) + is_positive(b - a);
}

/// The quotient, rounded towards 0.
Expr truncated(const Expr& value, const Expr& divisor) {
  if (provably_nonnegative(value)) return floor_div(value, divisor);
  return floor_div(max(value, 0), divisor) - floor_div(max(-value, 0), divisor);
}

Expr apply_to_sizes(Op op, std::span<const Expr> x, DType result) {
  const bool is_logical = result == DType::Bool;
  const auto divides_plainly = [&] { return provably_nonnegative(x[0]) && provably_le(0, x[1]); };
  if (op == Op::Add) return x[0] + x[1];
  if (op == Op::Sub) return x[0] - x[1];
  if (op == Op::Mul || (op == Op::And && is_logical)) return x[0] * x[1];
  if (op == Op::Div && divides_plainly()) return floor_div(x[0], x[1]);
  if (op == Op::Div && provably_lt(0, x[1])) return truncated(x[0], x[1]);
  if (op == Op::Rem && divides_plainly()) return floor_mod(x[0], x[1]);
  if (op == Op::Neg) return -x[0];
  if (op == Op::Abs) return max(x[0], -x[0]);
  if (op == Op::Min) return min(x[0], x[1]);
  if (op == Op::Max || (op == Op::Or && is_logical)) return max(x[0], x[1]);
  if (op == Op::Eq) return 1 - differs(x[0], x[1]);
  if (op == Op::Ne || (op == Op::Xor && is_logical)) return differs(x[0], x[1]);
  if (op == Op::Lt) return is_positive(x[1] - x[0]);
  if (op == Op::Le) return is_positive(x[1] - x[0] + 1);
  if (op == Op::Not && is_logical) return 1 - x[0];
  if (op == Op::Select) return x[2] + (x[0] * (x[1] - x[2]));
  if (op == Op::Cast) return is_logical ? differs(x[0], 0) : x[0];
  throw Unknowable();
}

/// The quotient, rounded to the nearest integer, and at a tie to the even one.
Expr nearest(const Expr& value, int64_t divisor) {
  if (divisor == 1) return value;
  // Quotients repeat in pairs: up to a half is 0, and from one and a half on is 2.
  return floor_div((2 * value) + (3 * divisor) - 1, 4 * divisor) +
         floor_div((2 * value) + divisor, 4 * divisor);
}

/// Ops on the fractions of one float type.
class FloatRules {
 public:
  FloatRules(Graph& graph, DType type) : graph_(graph), digits_(type == DType::F32 ? 24 : 53) {
    if (type != DType::F32 && type != DType::F64) throw Unknowable();
  }

  Element operator()(Op op, std::span<const Element> operands, DType result) const {
    const Fraction x = to_fraction(operands[0]);
    if (op == Op::Cast && is_integer(result)) return to_element(whole(Op::Trunc, x), result);
    if (op == Op::Cast && (result == DType::F32 || result == DType::F64)) return rounded(exact(x));
    if (op == Op::Floor || op == Op::Ceil || op == Op::Trunc || op == Op::Round) {
      return rounded({.numerator = whole(op, x)});
    }
    if (op == Op::Neg || op == Op::Abs) {
      return Fraction{apply_to_sizes(op, {&x.numerator, 1}, DType::I64), x.denominator,
                      x.is_rounded, x.conditions};
    }
    if (operands.size() != 2) throw Unknowable();
    return combine(op, exact(operands[0]), exact(operands[1]), result);
  }

  static Fraction rounded(Fraction value) {
    if (value.numerator.complexity() > kMaxComplexity) throw Unknowable();
    value.is_rounded = true;
    return value;
  }

 private:
  static Fraction to_fraction(const Element& element) {
    constexpr int64_t kLargestPart = int64_t{1} << 40;
    if (const auto* fraction = std::get_if<Fraction>(&element)) return *fraction;
    const double value = std::get<Scalar>(element).to_double();
    for (int64_t denominator = 1; denominator <= kLargestPart; denominator *= 2) {
      const double numerator = value * static_cast<double>(denominator);
      if (numerator == std::floor(numerator) && std::abs(numerator) <= kLargestPart) {
        return {static_cast<int64_t>(numerator), denominator};
      }
    }
    throw Unknowable();
  }

  /// That `value` has at most this many bits.
  static Expr fits_in(const Expr& value, int bits) {
    return (int64_t{1} << bits) - max(value, -value);
  }

  /// Whether the numerator leaves room for sizes of some millions before the float has to round.
  [[nodiscard]] bool is_short(const Fraction& value) const {
    const int64_t limit = int64_t{1} << (digits_ - 16);
    return std::ranges::all_of(value.numerator.terms(), [&](const Term& term) {
      return term.coefficient <= limit && term.coefficient >= -limit;
    });
  }

  /// The same value, on the condition that no rounding has changed it.
  [[nodiscard]] Fraction exact(const Element& element) const {
    Fraction value = to_fraction(element);
    if (!value.is_rounded) return value;
    if (!std::has_single_bit(static_cast<uint64_t>(value.denominator)) || !is_short(value)) {
      throw Unknowable();
    }
    value.conditions.push_back(fits_in(value.numerator, digits_));
    value.is_rounded = false;
    return value;
  }

  void assume(const Expr& nonnegative) const {
    // No variant can be made for a computed size, so the run computes in floats, as the model does.
    if (graph_.scopes().has_computed_sizes(nonnegative) && !provably_nonnegative(nonnegative))
      throw Unknowable();
    if (!ops::holds(graph_, nonnegative, /*usually=*/true, "floats can hold its sizes exactly")) {
      throw Unknowable();
    }
  }

  [[nodiscard]] Element combine(Op op, Fraction a, const Fraction& b, DType result) const {
    a.conditions.insert(a.conditions.end(), b.conditions.begin(), b.conditions.end());
    const int64_t common = std::max(a.denominator, b.denominator);  // Both are powers of 2.
    const std::array<Expr, 2> x{a.numerator * (common / a.denominator),
                                b.numerator * (common / b.denominator)};
    if (op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max) {
      return rounded({apply_to_sizes(op, x, DType::I64), common, true, a.conditions});
    }
    if (op == Op::Mul) {
      return rounded({a.numerator * b.numerator, checked_mul(a.denominator, b.denominator), true,
                      a.conditions});
    }
    if (op == Op::Div && x[1].as_constant().value_or(0) > 0) {
      return rounded({x[0], x[1].constant_term(), true, a.conditions});
    }
    if (result != DType::Bool) throw Unknowable();
    for (const Expr& condition : a.conditions) assume(condition);
    return to_element(apply_to_sizes(op, x, result), result);
  }

  /// The integer that `op` rounds the float to.
  [[nodiscard]] Expr whole(Op op, const Fraction& value) const {
    for (const Expr& condition : value.conditions) assume(condition);
    const Expr& numerator = value.numerator;
    const int64_t denominator = value.denominator;
    if (value.is_rounded && !is_short(value)) return whole_of_long(op, value);
    // A quotient that is not an integer or a tie is at least 1 / (2 * denominator) away from one.
    // Rounding moves it by less while the numerator has two bits to spare.
    const bool is_binary = std::has_single_bit(static_cast<uint64_t>(denominator));
    if (value.is_rounded) assume(fits_in(numerator, is_binary ? digits_ : digits_ - 2));
    if (op == Op::Floor) return floor_div(numerator, denominator);
    if (op == Op::Ceil) return ceil_div(numerator, denominator);
    return op == Op::Trunc ? truncated(numerator, denominator) : nearest(numerator, denominator);
  }

  /// For a product by a number such as 0.7, where rounding may carry the quotient to an integer.
  /// It does so from half a unit in the last place away, which is more than 2^-(digits + 1) of the
  /// quotient, and at most twice that. The formula holds where both ends give the same result.
  [[nodiscard]] Expr whole_of_long(Op op, const Fraction& value) const {
    const Expr& numerator = value.numerator;
    if (op == Op::Round || !provably_nonnegative(numerator)) throw Unknowable();
    const auto moved_by = [&](int bits) {
      const Expr error = floor_div(numerator, int64_t{1} << bits);
      return op == Op::Ceil ? ceil_div(numerator - error, value.denominator)
                            : floor_div(numerator + error, value.denominator);
    };
    const Expr result = moved_by(digits_ + 1);
    assume(fits_in(result, digits_ - 1));
    assume(ops::equality(result, moved_by(digits_)));
    return result;
  }

  Graph& graph_;
  int digits_;
};

}  // namespace

Expr to_expr(const Element& element) {
  const auto* number = std::get_if<Scalar>(&element);
  return number == nullptr ? std::get<Expr>(element) : number->to_int();
}

Element to_element(const Expr& value, DType type) {
  if (const auto number = value.as_constant()) return Scalar::from_int(type, *number);
  // Sizes are taken to fit in 32 bits where a model casts them to that.
  const bool holds_it = type == DType::I64 || type == DType::I32 || type == DType::Bool;
  if (!holds_it || value.complexity() > kMaxComplexity) throw Unknowable();
  return value;
}

Element apply_op(Graph& graph, Op op, std::span<const Element> operands, DType type, DType result) {
  std::vector<Scalar> numbers;
  for (const Element& operand : operands) {
    if (const auto* number = std::get_if<Scalar>(&operand)) numbers.push_back(*number);
  }
  if (numbers.size() == operands.size()) return reference::apply(op, numbers, result);
  if (op == Op::Select && !is_integer(result) && result != DType::Bool) throw Unknowable();
  if (!is_integer(type) && type != DType::Bool)
    return FloatRules(graph, type)(op, operands, result);
  std::vector<Expr> sizes;
  for (const Element& operand : operands) sizes.push_back(to_expr(operand));
  if (op == Op::Cast && (result == DType::F32 || result == DType::F64)) {
    return FloatRules::rounded({.numerator = sizes.front()});
  }
  if (!is_integer(result) && result != DType::Bool) throw Unknowable();
  const Expr value = apply_to_sizes(op, sizes, result);
  // A product of a counter may be meant to wrap around, as in a hash.
  if (op == Op::Mul && result == DType::I32 && graph.scopes().has_computed_sizes(value) &&
      !provably_le(max(value, -value), std::numeric_limits<int32_t>::max())) {
    throw Unknowable();
  }
  return to_element(value, result);
}

}  // namespace frit::impl::onnx
