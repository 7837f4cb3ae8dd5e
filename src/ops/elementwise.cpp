#include "ops/elementwise.hpp"

#include <array>
#include <limits>

#include "ops/creation.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Whether the `remainder` of a truncated division shows that the quotient was rounded up.
Value was_rounded_up(Value remainder, Value divisor) {
  const Value signs_differ = map(Op::Xor, {remainder < 0, divisor < 0});
  return map(Op::Ne, {remainder, constant(remainder, 0)}) & signs_differ;
}

/// Python's rule: `floor(a / b)` is off by one where the quotient rounds to a whole number.
Value float_floor_div(Value a, Value b) {
  const Value remainder = map(Op::Rem, {a, b});
  const Value truncated = (a - remainder) / b;
  const Value quotient = select(was_rounded_up(remainder, b), truncated - 1, truncated);
  const Value below = map(Op::Floor, {quotient});
  const Value nearest = select(0.5 < quotient - below, below + 1, below);
  const Value zero = map(Op::CopySign, {constant(a, 0), a / b});
  return select(equals(b, 0), a / b, select(equals(quotient, 0), zero, nearest));
}

std::optional<Value> constant_power(Value x, double exponent) {
  if (exponent == 0) return full(x.graph(), Scalar::from_int(x.dtype(), 1), x.shape());
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (is_integer(x.dtype())) return std::nullopt;
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return 1 / (x * x);
  return std::nullopt;
}

}  // namespace

Value map(Op op, std::vector<Value> operands) {
  std::vector<DType> types;
  for (const Value& operand : operands) types.push_back(operand.dtype());
  if (const auto error = type_error(op, types, DType{})) {
    fail(Status::InvalidDataType, "{}", *error);
  }
  const Shape shape = broadcast_shape(operands);
  for (Value& operand : operands) operand = broadcast(operand, shape);
  Graph& graph = operands.front().graph();
  return {graph, graph.map(op, ids_of(operands))};
}

Value cast(Value x, DType type) {
  if (x.dtype() == type) return x;
  if (const auto error = type_error(Op::Cast, std::array{x.dtype()}, type)) {
    fail(Status::InvalidDataType, "{}", *error);
  }
  return {x.graph(), x.graph().cast(x.id(), type)};
}

Value bitcast(Value x, DType type) {
  if (x.dtype() == type) return x;
  if (const auto error = type_error(Op::Bitcast, std::array{x.dtype()}, type)) {
    fail(Status::InvalidDataType, "{}", *error);
  }
  return {x.graph(), x.graph().bitcast(x.id(), type)};
}

Value widen(Value x, Operands accepted) {
  require_accepted(accepted, x.dtype());
  return cast(x, compute_type(x.dtype()));
}

Value constant(Value like, double value) {
  return full(like.graph(), Scalar::from_double(like.dtype(), value), {});
}

Value select(Value condition, Value if_true, Value if_false) {
  return map(Op::Select, {condition, if_true, if_false});
}

Value mul_add(Value a, Value b, Value addend) {
  return map(Op::MulAdd, {a, b, addend});
}

Value equals(Value x, double value) {
  return map(Op::Eq, {x, constant(x, value)});
}

Value pow(Value base, Value exponent) {
  const std::array operands{base, exponent};
  require_same_type(operands);
  require_accepted(Operands::Arithmetic, base.dtype());
  const std::optional<Scalar> value = exponent.uniform_value();
  if (value && (!is_complex(value->type()) || value->imaginary().to_double() == 0)) {
    const Value wide = cast(base, compute_type(base.dtype()));
    if (const auto power = constant_power(wide, value->to_double())) {
      return broadcast(cast(*power, base.dtype()), broadcast_shape(operands));
    }
  }
  return map(Op::Pow, {base, exponent});
}

Value floor_div(Value a, Value b) {
  require_same_type(std::array{a, b});
  require_accepted(Operands::Numeric, a.dtype());
  if (is_float(a.dtype())) return cast(float_floor_div(widen(a), widen(b)), a.dtype());
  const Value quotient = a / b;
  if (!is_signed_integer(a.dtype())) return quotient;
  return quotient - cast(was_rounded_up(map(Op::Rem, {a, b}), b), a.dtype());
}

Value mod(Value a, Value b) {
  const Value remainder = map(Op::Rem, {a, b});
  if (info(a.dtype()).kind == TypeKind::Unsigned) return remainder;
  return select(was_rounded_up(remainder, b), remainder + b, remainder);
}

Value reciprocal(Value x) {
  return cast(1 / widen(x, Operands::Analytic), x.dtype());
}

Value rsqrt(Value x) {
  return cast(1 / sqrt(widen(x, Operands::Analytic)), x.dtype());
}

Value lerp(Value start, Value end, Value weight) {
  require_same_type(std::array{start, end, weight});
  const Value from = widen(start);
  const Value to = widen(end);
  const Value share = widen(weight);
  // Starting from the nearer end makes both ends exact.
  const Value near_start = abs(share) < 0.5;
  const Value step = select(near_start, share, share - 1);
  return cast(mul_add(step, to - from, select(near_start, from, to)), start.dtype());
}

Value logaddexp(Value a, Value b) {
  require_same_type(std::array{a, b});
  const Value x = widen(a);
  const Value y = widen(b);
  const Value same_infinity = isinf(x) & map(Op::Eq, {x, y});
  const Value result = map(Op::Max, {x, y}) + log1p(exp(-abs(x - y)));
  return cast(select(same_infinity, x, result), a.dtype());
}

Value clamp(Value x, Value low, Value high) {
  return map(Op::Min, {map(Op::Max, {x, low}), high});
}

Value fmin(Value a, Value b) {
  return select((b < a) | isnan(a), b, a);
}

Value fmax(Value a, Value b) {
  return select((a < b) | isnan(a), b, a);
}

Value real(Value x) {
  require_accepted(Operands::Equatable, x.dtype());
  return is_complex(x.dtype()) ? map(Op::Real, {x}) : x;
}

Value imag(Value x) {
  require_accepted(Operands::Equatable, x.dtype());
  return is_complex(x.dtype()) ? map(Op::Imag, {x}) : broadcast(constant(x, 0), x.shape());
}

Value conj(Value x) {
  return is_complex(x.dtype()) ? map(Op::Complex, {real(x), -imag(x)}) : real(x);
}

Value angle(Value x) {
  require_accepted(Operands::Analytic, x.dtype());
  return map(Op::Atan2, {imag(x), real(x)});
}

Value sign(Value x) {
  if (x.dtype() == DType::Bool) return x;
  return cast(0 < x, x.dtype()) - cast(x < 0, x.dtype());
}

Value signbit(Value x) {
  if (!has_arithmetic(x.dtype())) x = cast(x, compute_type(x.dtype()));
  if (!is_float(x.dtype())) return x < 0;
  return bitcast(x, integer_type(bit_width(x.dtype()), TypeKind::Signed)) < 0;
}

Value isnan(Value x) {
  const Value wide = cast(x, compute_type(x.dtype()));
  return map(Op::Ne, {wide, wide});
}

Value isinf(Value x) {
  if (is_complex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  if (!is_float(x.dtype())) return full(x.graph(), Scalar::from_int(DType::Bool, 0), x.shape());
  return equals(abs(cast(x, compute_type(x.dtype()))), kInfinity);
}

Value isfinite(Value x) {
  if (is_complex(x.dtype())) return isfinite(real(x)) & isfinite(imag(x));
  if (!is_float(x.dtype())) return full(x.graph(), Scalar::from_int(DType::Bool, 1), x.shape());
  return abs(cast(x, compute_type(x.dtype()))) < kInfinity;
}

}  // namespace frit::impl::ops
