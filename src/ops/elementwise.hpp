// Ops on single elements. Operands broadcast as in NumPy; their types are never promoted.
#pragma once

#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// A scalar op other than a cast or a bitcast.
[[nodiscard]] Value map(Op op, std::vector<Value> operands);
[[nodiscard]] Value cast(Value x, DType type);
[[nodiscard]] Value bitcast(Value x, DType type);
/// `x` in the type that composites compute in. Only the `accepted` types are.
[[nodiscard]] Value widen(Value x, Operands accepted = Operands::Float);
/// A constant of rank 0 with the type of `like`.
[[nodiscard]] Value constant(Value like, double value);

// Formulas read as they do on paper. A number takes the type of the other operand.
#define FRIT_OPERATOR(symbol, op)                                 \
  [[nodiscard]] inline Value operator symbol(Value a, Value b) {  \
    return map(op, {a, b});                                       \
  }                                                               \
  [[nodiscard]] inline Value operator symbol(Value a, double b) { \
    return a symbol constant(a, b);                               \
  }                                                               \
  [[nodiscard]] inline Value operator symbol(double a, Value b) { \
    return constant(b, a) symbol b;                               \
  }
FRIT_OPERATOR(+, Op::Add)
FRIT_OPERATOR(-, Op::Sub)
FRIT_OPERATOR(*, Op::Mul)
FRIT_OPERATOR(/, Op::Div)
FRIT_OPERATOR(<, Op::Lt)
FRIT_OPERATOR(<=, Op::Le)
FRIT_OPERATOR(&, Op::And)
FRIT_OPERATOR(|, Op::Or)
#undef FRIT_OPERATOR

#define FRIT_FUNCTION(name, op)              \
  [[nodiscard]] inline Value name(Value x) { \
    return map(op, {x});                     \
  }
FRIT_FUNCTION(operator-, Op::Neg)
FRIT_FUNCTION(abs, Op::Abs)
FRIT_FUNCTION(sqrt, Op::Sqrt)
FRIT_FUNCTION(exp, Op::Exp)
FRIT_FUNCTION(log, Op::Log)
FRIT_FUNCTION(log1p, Op::Log1p)
FRIT_FUNCTION(tanh, Op::Tanh)
#undef FRIT_FUNCTION

[[nodiscard]] Value select(Value condition, Value if_true, Value if_false);
[[nodiscard]] Value mul_add(Value a, Value b, Value addend);
[[nodiscard]] Value equals(Value x, double value);

/// Common constant exponents become products, roots and reciprocals.
[[nodiscard]] Value pow(Value base, Value exponent);
/// The quotient rounded down, and its remainder, which has the sign of `b`.
[[nodiscard]] Value floor_div(Value a, Value b);
[[nodiscard]] Value mod(Value a, Value b);
[[nodiscard]] Value reciprocal(Value x);
[[nodiscard]] Value rsqrt(Value x);
[[nodiscard]] Value lerp(Value start, Value end, Value weight);
[[nodiscard]] Value logaddexp(Value a, Value b);

[[nodiscard]] Value clamp(Value x, Value low, Value high);
/// Like min and max, but NaN loses.
[[nodiscard]] Value fmin(Value a, Value b);
[[nodiscard]] Value fmax(Value a, Value b);

// A real number counts as a complex one with no imaginary part.
[[nodiscard]] Value real(Value x);
[[nodiscard]] Value imag(Value x);
[[nodiscard]] Value conj(Value x);
[[nodiscard]] Value angle(Value x);

[[nodiscard]] Value sign(Value x);
[[nodiscard]] Value signbit(Value x);
[[nodiscard]] Value isnan(Value x);
[[nodiscard]] Value isinf(Value x);
[[nodiscard]] Value isfinite(Value x);

}  // namespace frit::impl::ops
