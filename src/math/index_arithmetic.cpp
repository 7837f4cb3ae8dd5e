#include "math/index_arithmetic.hpp"

#include <algorithm>
#include <bit>

#include "kernel/lane_operators.hpp"
#include "support/error.hpp"

namespace frit::impl::math {
namespace {

using lane::Value;

class Evaluator {
 public:
  Evaluator(lane::Builder& builder, DType type, const std::function<Value(int)>& index)
      : builder_(builder), type_(type), index_(index) {}

  Value sum(const Expr& expr) {
    lane::Values terms;
    for (const Term& term : expr.terms()) {
      lane::Values factors{number(term.coefficient)};
      for (const Atom& factor : term.factors) factors.push_back(atom(*factor));
      terms.push_back(fold_inwards(Op::Mul, std::move(factors)));
    }
    // The constant comes last, where it can become an instruction's displacement.
    const Value constant = number(expr.constant_term());
    return terms.empty() ? constant : fold_inwards(Op::Add, std::move(terms)) + constant;
  }

 private:
  Value number(int64_t value) { return builder_.constant(Scalar::from_int(type_, value)); }

  Value fold_inwards(Op op, lane::Values values) {
    std::ranges::stable_sort(values, {}, [&](Value value) {
      return std::pair(value.lanes() > 1, builder_.depth(value));
    });
    Value result = values.front();
    for (const Value value : std::span(values).subspan(1)) result = binary(op, result, value);
    return result;
  }

  Value atom(const AtomNode& node) {
    switch (node.kind) {
      case AtomKind::Index: return cast(index_(node.slot), type_);
      case AtomKind::Size: return cast(builder_.size(node.slot), type_);
      case AtomKind::Min:
      case AtomKind::Max: {
        const Value left = sum(node.left);
        return binary(node.kind == AtomKind::Min ? Op::Min : Op::Max, left, sum(node.right));
      }
      case AtomKind::FloorDiv:
      case AtomKind::Mod: return division(node);
    }
    internal_error("unknown kind of atom");
  }

  Value division(const AtomNode& node) {
    const bool wants_quotient = node.kind == AtomKind::FloorDiv;
    const Value value = sum(node.left);
    const auto constant = static_cast<uint64_t>(node.right.as_constant().value_or(0));
    if (std::has_single_bit(constant)) {
      return wants_quotient ? value >> std::countr_zero(constant) : value & (constant - 1);
    }
    // The divisor is clamped even where it is provably positive: a masked lane can hold anything.
    const Value divisor = max(sum(node.right), 1);
    const Value quotient = node.left.bounds().min >= 0 ? unsigned_quotient(value, divisor)
                                                       : rounded_down(value, divisor);
    return wants_quotient ? quotient : value - (quotient * divisor);
  }

  Value unsigned_quotient(Value value, Value divisor) {
    const DType bits = integer_type(bit_width(type_), TypeKind::Unsigned);
    const Value numerator = cast(value, bits);
    return cast(numerator / cast(divisor, bits), type_);
  }

  /// For a negative x, floor(x / d) is ~(~x / d).
  Value rounded_down(Value value, Value divisor) {
    const Value sign = value >> (bit_width(type_) - 1);
    return unsigned_quotient(value ^ sign, divisor) ^ sign;
  }

  lane::Builder& builder_;
  DType type_;
  const std::function<Value(int)>& index_;
};

}  // namespace

DType index_type(const Expr& expr) {
  // Sums and products may wrap on the way; what is compared or divided may not.
  constexpr int64_t kLimit = int64_t{1} << 30;
  const auto fits = [](const Expr& part) {
    return part.bounds().min > -kLimit && part.bounds().max < kLimit;
  };
  bool all_fit = fits(expr);
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (!atom.is_symbol()) all_fit &= fits(atom.left) && fits(atom.right);
  });
  return all_fit ? DType::I32 : DType::I64;
}

Value evaluate(lane::Builder& builder, const Expr& expr, DType type,
               const std::function<Value(int)>& index) {
  return Evaluator(builder, type, index).sum(expr);
}

}  // namespace frit::impl::math
