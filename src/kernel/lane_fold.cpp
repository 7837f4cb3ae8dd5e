#include "kernel/lane_fold.hpp"

#include <algorithm>

namespace frit::impl::lane {
namespace {

/// The ops that addresses and masks are made of, on signed integers and bools.
std::optional<uint64_t> evaluate(Op op, int64_t a, int64_t b) {
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return left + right;
    case Op::Sub: return left - right;
    case Op::Mul: return left * right;
    case Op::Div: return b > 0 ? std::optional<uint64_t>(a / b) : std::nullopt;
    case Op::Rem: return b > 0 ? std::optional<uint64_t>(a % b) : std::nullopt;
    case Op::Min: return a < b ? left : right;
    case Op::Max: return a < b ? right : left;
    case Op::And: return left & right;
    case Op::Or: return left | right;
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    default: return std::nullopt;
  }
}

/// `op` of `other` and a constant, if that is one of the two.
std::optional<Value> fold_identity(Op op, Value other, Value constant, bool constant_is_second) {
  const std::optional<Scalar> value = constant.as_constant();
  if (!value) return std::nullopt;
  const bool zero = value->bits() == 0;
  const bool one = value->bits() == 1;
  const bool all_set = *value == Scalar::from_bits(value->type(), ~uint64_t{0});
  const bool neutral =
      (zero && (op == Op::Add || op == Op::Or || op == Op::Xor)) ||
      (zero && constant_is_second && (op == Op::Sub || op == Op::Shl || op == Op::Shr)) ||
      (one && (op == Op::Mul || (constant_is_second && op == Op::Div))) ||
      (all_set && op == Op::And);
  if (neutral) return other;
  const bool absorbing = (zero && (op == Op::Mul || op == Op::And)) || (all_set && op == Op::Or);
  return absorbing ? std::optional(constant) : std::nullopt;
}

std::optional<Value> fold_integers(Op op, Value a, Value b, DType result) {
  const auto left = a.as_constant();
  const auto right = b.as_constant();
  if (left && right &&
      (a.element() != DType::U64 || std::min(left->to_int(), right->to_int()) >= 0)) {
    if (const auto bits = evaluate(op, left->to_int(), right->to_int())) {
      return a.builder->constant(Scalar::from_bits(result, *bits));
    }
  }
  const auto folded = fold_identity(op, a, b, true);
  return folded ? folded : fold_identity(op, b, a, false);
}

std::optional<Value> fold_conversion(Op op, Value value, DType result) {
  Builder& builder = *value.builder;
  if (value.element() == result) return value;
  if (const auto constant = value.as_constant()) {
    return builder.constant(op == Op::Cast ? constant->cast(result)
                                           : Scalar::from_bits(result, constant->bits()));
  }
  const Instruction& definition = builder[value];
  if (op == Op::Bitcast && definition.opcode == Opcode::Map && definition.op == Op::Bitcast) {
    return builder.bitcast({&builder, definition.operands[0]}, result);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> fold(Op op, std::span<const Value> operands, DType result) {
  const Value first = operands.front();
  if (op == Op::Cast || op == Op::Bitcast) return fold_conversion(op, first, result);
  if (op == Op::Select) {
    if (const auto condition = first.as_constant()) return operands[condition->bits() != 0 ? 1 : 2];
    return operands[1].id == operands[2].id ? std::optional(operands[1]) : std::nullopt;
  }
  if (is_float(first.element())) return std::nullopt;
  if (const auto constant = first.as_constant(); constant && op == Op::Not) {
    const uint64_t bits = result == DType::Bool ? constant->bits() ^ 1 : ~constant->bits();
    return first.builder->constant(Scalar::from_bits(result, bits));
  }
  return operands.size() == 2 ? fold_integers(op, first, operands[1], result) : std::nullopt;
}

}  // namespace frit::impl::lane
