#include "reference/complex_ops.hpp"

#include <cmath>
#include <complex>
#include <numbers>

#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

using Wide = std::complex<long double>;

constexpr long double kLn2 = std::numbers::ln2_v<long double>;

Wide widen(Scalar z) {
  return {z.real().to_double(), z.imaginary().to_double()};
}

Scalar round_to(DType type, Wide z) {
  const auto part = [&](long double value) {
    return Scalar::from_double(real_type(type), static_cast<double>(value));
  };
  return is_complex(type) ? Scalar::from_parts(part(z.real()), part(z.imag())) : part(z.real());
}

Wide power(Wide base, Wide exponent) {
  if (exponent == 0.0L) return 1;
  return base == 0.0L && exponent.real() > 0 ? 0 : std::exp(exponent * std::log(base));
}

// The standard library lacks these two. Near 0, an identity avoids the cancellation.

Wide exp_less_one(Wide z) {
  return std::abs(z) < 1 ? 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L) : std::exp(z) - 1.0L;
}

Wide log_of_one_plus(Wide z) {
  return std::abs(z) < 0.5L ? 2.0L * std::atanh(z / (z + 2.0L)) : std::log(z + 1.0L);
}

Wide evaluate(Op op, Wide z, Wide w) {
  switch (op) {
    case Op::Add: return z + w;
    case Op::Sub: return z - w;
    case Op::Mul: return z * w;
    case Op::Div: return z / w;
    case Op::Neg: return -z;
    case Op::Abs: return std::abs(z);
    case Op::Eq: return z == w ? 1 : 0;
    case Op::Ne: return z != w ? 1 : 0;
    case Op::Sqrt: return std::sqrt(z);
    case Op::Pow: return power(z, w);
    case Op::Exp: return std::exp(z);
    case Op::Exp2: return std::exp(z * kLn2);
    case Op::Expm1: return exp_less_one(z);
    case Op::Log: return std::log(z);
    case Op::Log2: return std::log(z) / kLn2;
    case Op::Log10: return std::log10(z);
    case Op::Log1p: return log_of_one_plus(z);
    case Op::Sin: return std::sin(z);
    case Op::Cos: return std::cos(z);
    case Op::Tan: return std::tan(z);
    case Op::Asin: return std::asin(z);
    case Op::Acos: return std::acos(z);
    case Op::Atan: return std::atan(z);
    case Op::Sinh: return std::sinh(z);
    case Op::Cosh: return std::cosh(z);
    case Op::Tanh: return std::tanh(z);
    case Op::Asinh: return std::asinh(z);
    case Op::Acosh: return std::acosh(z);
    case Op::Atanh: return std::atanh(z);
    default: internal_error("the reference lacks an op on complex values");
  }
}

}  // namespace

Scalar apply_to_complex(Op op, std::span<const Scalar> operands, DType result) {
  if (op == Op::Real) return operands.front().real();
  if (op == Op::Imag) return operands.front().imaginary();
  if (result == DType::C128 && (op == Op::Add || op == Op::Sub)) {  // It must round only once.
    const auto z = std::complex<double>(widen(operands.front()));
    const auto w = std::complex<double>(widen(operands.back()));
    return round_to(result, op == Op::Add ? z + w : z - w);
  }
  return round_to(result, evaluate(op, widen(operands.front()), widen(operands.back())));
}

Scalar reduce_complex(Reduction reduction, std::span<const Scalar> elements, DType type) {
  const Op step = info(reduction).step.value_or(Op::Add);
  Wide state = widen(identity(reduction, type));
  for (const Scalar element : elements) state = evaluate(step, state, widen(element));
  return round_to(type, state);
}

}  // namespace frit::impl::reference
