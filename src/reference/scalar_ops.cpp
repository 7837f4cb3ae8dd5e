#include "reference/scalar_ops.hpp"

#include <array>
#include <cmath>

#include "reference/complex_ops.hpp"
#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

bool is_nan(Scalar value) {
  return is_float(value.type()) && std::isnan(value.to_double());
}

bool less(Scalar a, Scalar b) {
  if (is_float(a.type())) return a.to_double() < b.to_double();
  return is_signed_integer(a.type()) ? a.to_int() < b.to_int() : a.bits() < b.bits();
}

bool equal(Scalar a, Scalar b) {
  return is_float(a.type()) ? a.to_double() == b.to_double() : a == b;
}

/// Whether `later` replaces `earlier` as the minimum or the maximum, as `op` says.
bool displaces(Op op, Scalar earlier, Scalar later) {
  if (is_nan(earlier)) return false;
  return is_nan(later) || (op == Op::Min ? less(later, earlier) : less(earlier, later));
}

/// The functions that IEEE 754 does not round exactly, in a type that is wider than the result.
template <class Wide>
Wide math_function(Op op, Wide a, Wide b) {
  switch (op) {
    case Op::Pow: return std::pow(a, b);
    case Op::Exp: return std::exp(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log2: return std::log2(a);
    case Op::Log10: return std::log10(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Atanh: return std::atanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    default: internal_error("the reference lacks an op on floats");
  }
}

/// A double has more than twice the digits of any narrower float, so rounding these results again
/// gives what rounding once would.
double float_op(Op op, std::span<const Scalar> operands) {
  const double a = operands.front().to_double();
  const double b = operands.size() > 1 ? operands[1].to_double() : 0;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Neg: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::MulAdd: return std::fma(a, b, operands[2].to_double());
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::CopySign: return std::copysign(a, b);
    default:
      if (operands.front().type() != DType::F64) return math_function<double>(op, a, b);
      return static_cast<double>(math_function<long double>(op, a, b));
  }
}

bool is_negative(Scalar integer) {
  return is_signed_integer(integer.type()) && integer.to_int() < 0;
}

uint64_t quotient(Scalar a, Scalar b) {
  if (b.bits() == 0) return 0;
  if (!is_signed_integer(a.type())) return a.bits() / b.bits();
  return b.to_int() == -1 ? -a.bits() : static_cast<uint64_t>(a.to_int() / b.to_int());
}

uint64_t power(Scalar base, Scalar exponent) {
  if (is_negative(exponent) && base.to_int() != 1 && base.to_int() != -1) return 0;
  uint64_t result = 1;
  uint64_t square = base.bits();
  for (uint64_t rest = exponent.bits(); rest != 0; rest /= 2) {
    if (rest % 2 == 1) result *= square;
    square *= square;
  }
  return result;
}

uint64_t shift(Op op, Scalar value, Scalar count) {
  const bool shifts_in_ones = op == Op::Shr && is_negative(value);
  if (count.bits() >= static_cast<uint64_t>(bit_width(value.type()))) {
    return shifts_in_ones ? ~uint64_t{0} : 0;
  }
  if (op == Op::Shl) return value.bits() << count.bits();
  return shifts_in_ones ? value.to_int() >> count.bits() : value.bits() >> count.bits();
}

/// Only the low bits of the result count, so integers wrap.
uint64_t integer_op(Op op, Scalar a, Scalar b) {
  switch (op) {
    case Op::Add: return a.bits() + b.bits();
    case Op::Sub: return a.bits() - b.bits();
    case Op::Mul: return a.bits() * b.bits();
    case Op::Div: return quotient(a, b);
    case Op::Rem: return a.bits() - (quotient(a, b) * b.bits());
    case Op::Neg: return -a.bits();
    case Op::Abs: return is_negative(a) ? -a.bits() : a.bits();
    case Op::And: return a.bits() & b.bits();
    case Op::Or: return a.bits() | b.bits();
    case Op::Xor: return a.bits() ^ b.bits();
    case Op::Not: return a.type() == DType::Bool ? a.bits() ^ 1 : ~a.bits();
    case Op::Shl:
    case Op::Shr: return shift(op, a, b);
    case Op::Pow: return power(a, b);
    default: internal_error("the reference lacks an op on integers");
  }
}

Scalar boolean(bool value) {
  return Scalar::from_bits(DType::Bool, static_cast<uint64_t>(value));
}

int64_t extreme_position(Op op, std::span<const Scalar> elements) {
  int64_t best = 0;
  for (int64_t position = 1; position < std::ssize(elements); ++position) {
    if (displaces(op, elements[best], elements[position])) best = position;
  }
  return best;
}

Scalar fold(Op op, std::span<const Scalar> elements, Scalar identity) {
  Scalar state = identity;
  for (const Scalar element : elements) state = apply(op, std::array{state, element}, state.type());
  return state;
}

long double wide_sum(std::span<const Scalar> elements) {
  long double sum = 0;
  for (const Scalar element : elements) sum += element.to_double();
  return sum;
}

long double wide_product(std::span<const Scalar> elements) {
  long double product = 1;
  for (const Scalar element : elements) product *= element.to_double();
  return product;
}

long double wide_squared_deviations(std::span<const Scalar> elements) {
  if (elements.empty()) return 0;
  const long double mean = wide_sum(elements) / static_cast<long double>(elements.size());
  long double sum = 0;
  for (const Scalar element : elements) {
    const long double deviation = element.to_double() - mean;
    sum += deviation * deviation;
  }
  return sum;
}

Scalar round_to(DType type, long double value) {
  return Scalar::from_double(type, static_cast<double>(value));
}

}  // namespace

Scalar apply(Op op, std::span<const Scalar> operands, DType result) {
  const Scalar a = operands.front();
  const Scalar b = operands.back();
  if (is_complex(a.type()) && op != Op::Cast) return apply_to_complex(op, operands, result);
  switch (op) {
    case Op::Select: return a.bits() != 0 ? operands[1] : operands[2];
    case Op::Cast: return a.cast(result);
    case Op::Complex: return Scalar::from_parts(a, b);
    case Op::Bitcast: return Scalar::from_bits(result, a.bits());
    case Op::Min:
    case Op::Max: return displaces(op, a, b) ? b : a;
    case Op::Eq: return boolean(equal(a, b));
    case Op::Ne: return boolean(!equal(a, b));
    case Op::Lt: return boolean(less(a, b));
    case Op::Le: return boolean(less(a, b) || equal(a, b));
    default:
      if (is_float(result)) return Scalar::from_double(result, float_op(op, operands));
      return Scalar::from_bits(result, integer_op(op, a, b));
  }
}

Scalar reduce(Reduction reduction, std::span<const Scalar> elements, DType type) {
  if (is_complex(type)) return reduce_complex(reduction, elements, type);
  switch (reduction) {
    case Reduction::Sum:
    case Reduction::FixedSum:
      if (is_float(type)) return round_to(type, wide_sum(elements));
      return fold(Op::Add, elements, Scalar::from_int(type, 0));
    case Reduction::Product:
      if (is_float(type)) return round_to(type, wide_product(elements));
      return fold(Op::Mul, elements, Scalar::from_int(type, 1));
    case Reduction::Min: return fold(Op::Min, elements, Scalar::highest(type));
    case Reduction::Max: return fold(Op::Max, elements, Scalar::lowest(type));
    case Reduction::ArgMin:
      return Scalar::from_int(DType::I64, extreme_position(Op::Min, elements));
    case Reduction::ArgMax:
      return Scalar::from_int(DType::I64, extreme_position(Op::Max, elements));
    case Reduction::SquaredDeviations: return round_to(type, wide_squared_deviations(elements));
  }
  internal_error("the reference lacks a reduction");
}

}  // namespace frit::impl::reference
