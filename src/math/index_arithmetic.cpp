#include "math/index_arithmetic.hpp"

#include <algorithm>
#include <bit>

#include "kernel/lane_operators.hpp"
#include "support/error.hpp"

namespace frit::impl::math {
namespace {

using lane::Value;

/// `value` as something that varies, if anything does, plus a constant.
std::pair<std::optional<Value>, std::optional<Value>> split_constant(Value value) {
  if (value.lanes() > 1) return {value, std::nullopt};
  if (value.as_constant()) return {std::nullopt, value};
  const lane::Instruction& sum = (*value.builder)[value];
  if (sum.opcode != lane::Opcode::Map || sum.op != Op::Add) return {value, std::nullopt};
  const Value last{value.builder, sum.operands[1]};
  if (!last.as_constant()) return {value, std::nullopt};
  return {Value{value.builder, sum.operands[0]}, last};
}

class Evaluator {
 public:
  Evaluator(lane::Builder& builder, DType type, const std::function<Value(int)>& index,
            const FromHost& from_host)
      : builder_(builder), type_(type), index_(index), from_host_(from_host) {}

  /// Constants come last, where they can become an instruction's displacement. That includes those
  /// that an unrolled loop has added to its index.
  Value sum(const Expr& expr) {
    Value constant = number(expr.constant_term());
    lane::Values terms;
    for (const Term& term : expr.terms()) {
      lane::Values factors{number(term.coefficient)};
      for (const Atom& factor : term.factors) {
        const bool is_uniform = from_host_ && !factor->has_indices;
        factors.push_back(is_uniform ? cast(from_host_(Expr(factor)), type_) : atom(*factor));
      }
      if (factors.size() == 2) {
        const auto [varying, added] = split_constant(factors[1]);
        if (added) constant = constant + (factors[0] * *added);
        if (!varying) continue;
        factors[1] = *varying;
      }
      terms.push_back(fold_inwards(Op::Mul, std::move(factors)));
    }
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
    const bool is_known_to_host =
        from_host_ && !node.right.is_constant() && !node.right.has_indices();
    const auto divide = [&](Value numerator) {
      return is_known_to_host ? quotient_by_reciprocal(numerator, divisor, node.right)
                              : unsigned_quotient(numerator, divisor);
    };
    // For a negative x, floor(x / d) is ~(~x / d).
    const auto round_down = [&](Value sign) { return divide(value ^ sign) ^ sign; };
    const Value quotient =
        node.left.bounds().min >= 0 ? divide(value) : round_down(value >> (bit_width(type_) - 1));
    return wants_quotient ? quotient : value - (quotient * divisor);
  }

  [[nodiscard]] DType unsigned_type() const {
    return integer_type(bit_width(type_), TypeKind::Unsigned);
  }

  Value unsigned_quotient(Value value, Value divisor) {
    const Value numerator = cast(value, unsigned_type());
    return cast(numerator / cast(divisor, unsigned_type()), type_);
  }

  /// With w the bits of the type, x is below 2^(w-1). The reciprocal floor(2^(w-1) / d) is less
  /// than 1 too small, so the quotient that it gives is too, and one step corrects that.
  Value quotient_by_reciprocal(Value value, Value divisor, const Expr& exact_divisor) {
    // A size has too few bits for it, so the host gives its last bit apart.
    const Expr half_scale = int64_t{1} << (bit_width(type_) - 2);
    const Expr size = max(exact_divisor, 1);
    const auto from_host = [&](const Expr& part) {
      return cast(from_host_(part), unsigned_type());
    };
    const Value high_bits = from_host(floor_div(half_scale, size));
    const Value last_bit =
        from_host(floor_div(floor_mod(half_scale, size), floor_div(size - 1, 2) + 1));
    const Value rough =
        cast(builder_.multiply_high(cast(value, unsigned_type()) << 1, (high_bits << 1) | last_bit),
             type_);
    return select(value - (rough * divisor) < divisor, rough, rough + 1);
  }

  lane::Builder& builder_;
  DType type_;
  const std::function<Value(int)>& index_;
  const FromHost& from_host_;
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
               const std::function<Value(int)>& index, const FromHost& from_host) {
  return Evaluator(builder, type, index, from_host).sum(expr);
}

}  // namespace frit::impl::math
