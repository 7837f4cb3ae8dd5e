// Native lane ops, written as C++ expressions.
#pragma once

#include <concepts>
#include <type_traits>

#include "kernel/lane_builder.hpp"

namespace frit::impl::lane {

template <class T>
concept Operand = std::same_as<T, Value> || std::is_arithmetic_v<T>;

/// Two operands, of which one may be a number that takes the type of the other.
template <class A, class B>
concept OperandPair =
    Operand<A> && Operand<B> && (std::same_as<A, Value> || std::same_as<B, Value>);

/// `operand` itself, or the number as a constant with the element type of `model`.
template <Operand T>
[[nodiscard]] Value like(Value model, T operand) {
  if constexpr (std::same_as<T, Value>) {
    return operand;
  } else if constexpr (std::floating_point<T>) {
    return model.builder->constant(Scalar::from_double(model.element(), operand));
  } else {
    return model.builder->constant(
        Scalar::from_int(model.element(), static_cast<int64_t>(operand)));
  }
}

template <class A, class B>
  requires OperandPair<A, B>
[[nodiscard]] Value first_value(A a, B b) {
  if constexpr (std::same_as<A, Value>) {
    return a;
  } else {
    return b;
  }
}

[[nodiscard]] inline Value unary(Op op, Value a) {
  return a.builder->map(op, {a});
}

template <class A, class B>
  requires OperandPair<A, B>
[[nodiscard]] Value binary(Op op, A a, B b) {
  const Value model = first_value(a, b);
  return model.builder->map(op, {like(model, a), like(model, b)});
}

#define FRIT_BINARY(function, op, first, second) \
  template <class A, class B>                    \
    requires OperandPair<A, B>                   \
  [[nodiscard]] Value function(A a, B b) {       \
    return binary(Op::op, first, second);        \
  }
FRIT_BINARY(operator+, Add, a, b)
FRIT_BINARY(operator-, Sub, a, b)
FRIT_BINARY(operator*, Mul, a, b)
FRIT_BINARY(operator/, Div, a, b)
FRIT_BINARY(operator%, Rem, a, b)
FRIT_BINARY(operator&, And, a, b)
FRIT_BINARY(operator|, Or, a, b)
FRIT_BINARY(operator^, Xor, a, b)
FRIT_BINARY(operator<<, Shl, a, b)
FRIT_BINARY(operator>>, Shr, a, b)
FRIT_BINARY(operator<, Lt, a, b)
FRIT_BINARY(operator<=, Le, a, b)
FRIT_BINARY(operator>, Lt, b, a)
FRIT_BINARY(operator>=, Le, b, a)
FRIT_BINARY(equal, Eq, a, b)
FRIT_BINARY(not_equal, Ne, a, b)
FRIT_BINARY(min, Min, a, b)
FRIT_BINARY(max, Max, a, b)
FRIT_BINARY(copy_sign, CopySign, a, b)
#undef FRIT_BINARY

[[nodiscard]] inline Value operator-(Value a) {
  return unary(Op::Neg, a);
}
[[nodiscard]] inline Value operator~(Value a) {
  return unary(Op::Not, a);
}
[[nodiscard]] inline Value abs(Value a) {
  return unary(Op::Abs, a);
}
[[nodiscard]] inline Value sqrt(Value a) {
  return unary(Op::Sqrt, a);
}
[[nodiscard]] inline Value is_nan(Value a) {
  return not_equal(a, a);
}
[[nodiscard]] inline Value cast(Value a, DType type) {
  return a.builder->cast(a, type);
}
[[nodiscard]] inline Value bitcast(Value a, DType type) {
  return a.builder->bitcast(a, type);
}

template <class A, class B>
  requires OperandPair<A, B>
[[nodiscard]] Value select(Value condition, A if_true, B if_false) {
  const Value model = first_value(if_true, if_false);
  return model.builder->map(Op::Select, {condition, like(model, if_true), like(model, if_false)});
}

/// `select` on each value of two tuples.
[[nodiscard]] inline Values select_each(Value condition, Values if_true, const Values& if_false) {
  for (size_t part = 0; part < if_true.size(); ++part) {
    if_true[part] = select(condition, if_true[part], if_false[part]);
  }
  return if_true;
}

/// a * b + c, fused where the target can.
template <Operand B, Operand C>
[[nodiscard]] Value mul_add(Value a, B b, C c) {
  return a.builder->map(Op::MulAdd, {a, like(a, b), like(a, c)});
}

/// a * b + sum, in any type that a dot can have.
[[nodiscard]] inline Value add_product(Value a, Value b, Value sum) {
  return is_float(sum.element()) ? mul_add(a, b, sum) : (a * b) + sum;
}

}  // namespace frit::impl::lane
