#include "math/scalar_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "math/conversions.hpp"
#include "math/error_function.hpp"
#include "math/exponential.hpp"
#include "math/hyperbolic.hpp"
#include "math/integers.hpp"
#include "math/inverse_trigonometric.hpp"
#include "math/logarithm.hpp"
#include "math/power.hpp"
#include "math/remainder.hpp"
#include "math/trigonometric.hpp"
#include "support/error.hpp"

namespace frit::impl::math {
namespace {

std::optional<double> constant_number(Value x) {
  const std::optional<Scalar> constant = x.as_constant();
  if (!constant || std::isnan(constant->to_double())) return std::nullopt;
  return constant->to_double();
}

/// Min or max. The native op loses only a NaN in its second operand.
Value extremum(Op op, Value a, Value b) {
  if (!is_float(a.element()) || constant_number(b)) return binary(op, a, b);
  if (const std::optional<double> first = constant_number(a)) {
    if (*first != 0) return binary(op, b, a);
    return select(op == Op::Min ? a <= b : b <= a, a, b);
  }
  return select(is_nan(b), b, binary(op, a, b));
}

/// An op on types that the lane IR computes in.
Value compute(Op op, std::span<const Value> operands, Features features) {
  const Value a = operands.front();
  const Value b = operands.back();
  const bool on_floats = is_float(b.element());
  const bool estimates = features.estimates && is_f32(a);
  const auto native = [&] { return a.builder->map(op, operands); };
  switch (op) {
    case Op::Div: return on_floats ? native() : integer_div(a, b);
    case Op::Rem: return on_floats ? float_rem(a, b) : integer_rem(a, b);
    case Op::Pow: return on_floats ? float_pow(a, b, features) : integer_pow(a, b);
    case Op::Min:
    case Op::Max: return extremum(op, a, b);
    case Op::Shl: return shift_left(a, b);
    case Op::Shr: return shift_right(a, b);
    case Op::Exp: return estimates ? exp_by_estimate(a) : exp(a, features);
    case Op::Exp2: return estimates ? exp2_by_estimate(a) : exp2(a);
    case Op::Expm1: return expm1(a);
    case Op::Log: return log(a);
    case Op::Log2: return log2(a);
    case Op::Log10: return log10(a);
    case Op::Log1p: return log1p(a);
    case Op::Sin: return sin(a, features);
    case Op::Cos: return cos(a, features);
    case Op::Tan: return tan(a, features);
    case Op::Asin: return asin(a);
    case Op::Acos: return acos(a);
    case Op::Atan: return atan(a);
    case Op::Atan2: return atan2(a, b);
    case Op::Sinh: return sinh(a);
    case Op::Cosh: return cosh(a);
    case Op::Tanh: return estimates ? tanh_by_estimate(a) : tanh(a);
    case Op::Asinh: return asinh(a);
    case Op::Acosh: return acosh(a);
    case Op::Atanh: return atanh(a);
    case Op::Erf: return erf(a, features);
    case Op::Erfc: return erfc(a, features);
    default: invariant(info(op).form == Form::Native, "an op has no expansion"); return native();
  }
}

/// Whether the result fits every float type that the operands fit.
bool never_rounds(Op op) {
  constexpr std::array kExact{Op::Neg,  Op::Abs,   Op::Min,   Op::Max,     Op::Floor,
                              Op::Ceil, Op::Trunc, Op::Round, Op::CopySign};
  return std::ranges::find(kExact, op) != kExact.end();
}

Value compute_narrow(Op op, std::span<const Value> operands, DType result, Features features) {
  Values widened;
  for (const Value operand : operands) widened.push_back(convert(operand, DType::F32, features));
  const Value wide = compute(op, widened, features);
  return never_rounds(op) ? narrow_exact(wide, result, features) : convert(wide, result, features);
}

Value apply_to_any_type(Op op, std::span<const Value> operands, DType result, Features features) {
  const Value first = operands.front();
  if (op == Op::Cast) return convert(first, result, features);
  if (op == Op::Bitcast) return bitcast(first, result);
  // The first operand of a select is its condition, so narrow floats are selected as they are.
  if (is_narrow_float(first.element())) return compute_narrow(op, operands, result, features);
  return compute(op, operands, features);
}

}  // namespace

Value apply(Op op, std::span<const Value> operands, DType result, Features features) {
  // An expansion need not use every operand, as in x^0, but the result has the lanes of them all.
  const Value widest = std::ranges::max(operands, {}, &Value::lanes);
  return widest.builder->splat(apply_to_any_type(op, operands, result, features), widest.lanes());
}

}  // namespace frit::impl::math
