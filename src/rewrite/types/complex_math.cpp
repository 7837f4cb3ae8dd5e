// The inverse functions and tanh follow W. Kahan, "Branch Cuts for Complex Elementary Functions",
// so the sign of a zero picks the side of a cut.
#include "rewrite/types/complex_math.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::legalize {
namespace {

using ops::constant;
using ops::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value of(Op op, Value x) {
  return ops::map(op, {x});
}

Value of(Op op, Value a, Value b) {
  return ops::map(op, {a, b});
}

Complex choose(Value condition, const Complex& a, const Complex& b) {
  return {select(condition, a.real, b.real), select(condition, a.imaginary, b.imaginary)};
}

Complex operator-(const Complex& z) {
  return {-z.real, -z.imaginary};
}

Complex operator+(const Complex& a, const Complex& b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

Complex operator-(const Complex& a, const Complex& b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}

Complex operator*(const Complex& a, const Complex& b) {
  return {(a.real * b.real) - (a.imaginary * b.imaginary),
          (a.real * b.imaginary) + (a.imaginary * b.real)};
}

template <class Real>
Complex scaled(const Complex& z, Real factor) {
  return {z.real * factor, z.imaginary * factor};
}

Complex plus(const Complex& z, double real) {
  return {z.real + real, z.imaginary};
}

Complex conjugate(const Complex& z) {
  return {z.real, -z.imaginary};
}

Complex times_i(const Complex& z) {
  return {-z.imaginary, z.real};
}

Complex over_i(const Complex& z) {
  return {z.imaginary, -z.real};
}

Value is_zero(const Complex& z) {
  return equals(z.real, 0) & equals(z.imaginary, 0);
}

Value is_infinite(const Complex& z) {
  return isinf(z.real) | isinf(z.imaginary);
}

Value larger_part(const Complex& z) {
  return of(Op::Max, abs(z.real), abs(z.imaginary));
}

Value squared_modulus(const Complex& z) {
  return mul_add(z.real, z.real, z.imaginary * z.imaginary);
}

Value angle(const Complex& z) {
  return of(Op::Atan2, z.imaginary, z.real);
}

/// A number as `value * 2^k`, with a `value` whose square neither overflows nor underflows.
class Rescaled {
 public:
  explicit Rescaled(const Complex& z) : z_(z) {
    const int range = info(z.real.dtype()).exponent_bias + 1;
    step_ = std::ldexp(1.0, 3 * range / 4);
    limit_ = std::ldexp(1.0, (range / 2) - 4);
  }

  [[nodiscard]] Complex value() const { return scaled(z_, power(-1)); }
  /// 2^(k * exponent), for an exponent of 1 or 1/2 of either sign.
  [[nodiscard]] Value power(double exponent) const {
    return by_size(std::pow(step_, -exponent), 1, std::pow(step_, exponent));
  }
  /// log(2^k)
  [[nodiscard]] Value logarithm() const { return by_size(-std::log(step_), 0, std::log(step_)); }

 private:
  [[nodiscard]] Value by_size(double if_small, double otherwise, double if_large) const {
    const Value size = larger_part(z_);
    return select(size < 1 / limit_, constant(size, if_small),
                  select(limit_ < size, constant(size, if_large), constant(size, otherwise)));
  }

  Complex z_;
  double step_ = 1;
  double limit_ = 1;
};

Complex quotient(const Complex& a, const Complex& b) {
  const Rescaled top(a);
  const Rescaled bottom(b);
  const Complex cross = top.value() * conjugate(bottom.value());
  const Value norm = squared_modulus(bottom.value());
  // The whole factor may be out of range where its square root is not.
  const Value root = top.power(0.5) * bottom.power(-0.5);
  const Complex finite = scaled(scaled({cross.real / norm, cross.imaginary / norm}, root), root);
  const Complex at_extremes =
      scaled(a, select(is_zero(b), constant(norm, kInfinity), constant(norm, 0)));
  return choose(is_zero(b) | is_infinite(b), at_extremes, finite);
}

Complex square_root(const Complex& z) {
  const Rescaled rescaled(z);
  const Complex w = rescaled.value();
  const Value large = sqrt((abs(w.real) + sqrt(squared_modulus(w))) * 0.5) * rescaled.power(0.5);
  const Value small = select(is_zero(z), large, abs(z.imaginary) / (large * 2));
  const Complex root = choose(isinf(z.imaginary), {abs(z.imaginary), z.imaginary},
                              choose(z.real < 0, {small, large}, {large, small}));
  return {root.real, of(Op::CopySign, root.imaginary, z.imaginary)};
}

/// `factor * sin(y)`, which keeps a zero `y` even if the factor has overflowed.
Value times_sine(Value factor, Value y) {
  return select(equals(y, 0), of(Op::CopySign, constant(y, 1), factor) * y,
                factor * of(Op::Sin, y));
}

/// `op(x) * (cos y + i sin y)`, for exp or exp2.
Complex exponential(Op op, Value x, Value y) {
  // A large magnitude is applied in two halves, since a part may be finite where it is not.
  const Value is_large = 64 < x;
  const Value first = of(op, select(is_large, x * 0.5, x));
  const Value second = select(is_large, first, constant(x, 1));
  return {first * of(Op::Cos, y) * second,
          select(equals(y, 0), y, first * of(Op::Sin, y) * second)};
}

Complex exponential(const Complex& z) {
  return exponential(Op::Exp, z.real, z.imaginary);
}

Complex exponential_less_one(const Complex& z) {
  const Complex whole = exponential(z);
  const Value half_sine = of(Op::Sin, z.imaginary * 0.5);
  const Value near_zero =
      (of(Op::Expm1, z.real) * of(Op::Cos, z.imaginary)) - (2 * half_sine * half_sine);
  return {select(z.real < 1, near_zero, whole.real - 1), whole.imaginary};
}

Complex logarithm(const Complex& z) {
  const Rescaled rescaled(z);
  const Value large = larger_part(z);
  const Value small = of(Op::Min, abs(z.real), abs(z.imaginary));
  const Value near_one = log1p(mul_add(large - 1, large + 1, small * small)) * 0.5;
  const Value elsewhere = (log(squared_modulus(rescaled.value())) * 0.5) + rescaled.logarithm();
  const Value finite = select((0.7 < large) & (large < 1.25), near_one, elsewhere);
  return {select(is_infinite(z), constant(large, kInfinity), finite), angle(z)};
}

Complex logarithm_of_one_plus(const Complex& z) {
  const Complex whole = logarithm(plus(z, 1));
  const Value near_zero = log1p(mul_add(z.real, z.real + 2, z.imaginary * z.imaginary)) * 0.5;
  return {select(larger_part(z) < 0.25, near_zero, whole.real), whole.imaginary};
}

Complex power(const Complex& base, const Complex& exponent) {
  const Value zero = constant(base.real, 0);
  const Complex general = exponential(exponent * logarithm(base));
  return choose(is_zero(exponent), {zero + 1, zero},
                choose(is_zero(base) & (0 < exponent.real), {zero, zero}, general));
}

Complex hyperbolic_sine(const Complex& z) {
  return {of(Op::Sinh, z.real) * of(Op::Cos, z.imaginary),
          times_sine(of(Op::Cosh, z.real), z.imaginary)};
}

Complex hyperbolic_cosine(const Complex& z) {
  return {of(Op::Cosh, z.real) * of(Op::Cos, z.imaginary),
          times_sine(of(Op::Sinh, z.real), z.imaginary)};
}

Complex hyperbolic_tangent(const Complex& z) {
  // Beyond this the real part rounds to 1, and the imaginary one only decays.
  const Value limit = constant(z.real, z.real.dtype() == DType::F32 ? 10 : 20);
  const Value x = clamp(z.real, -limit, limit);
  const Value tangent = of(Op::Tan, z.imaginary);
  const Value sine = of(Op::Sinh, x);
  const Value weighted = (1 + (tangent * tangent)) * sine;
  const Value divisor = 1 + (weighted * sine);
  return {weighted * sqrt(1 + (sine * sine)) / divisor,
          tangent / divisor * exp(2 * (abs(x) - abs(z.real)))};
}

Complex inverse_sine(const Complex& z) {
  const Complex below = square_root(plus(-z, 1));
  const Complex above = square_root(plus(z, 1));
  return {of(Op::Atan2, z.real, (below * above).real),
          of(Op::Asinh, (conjugate(below) * above).imaginary)};
}

Complex inverse_cosine(const Complex& z) {
  const Complex below = square_root(plus(-z, 1));
  const Complex above = square_root(plus(z, 1));
  return {2 * of(Op::Atan2, below.real, above.real),
          of(Op::Asinh, (conjugate(above) * below).imaginary)};
}

Complex inverse_hyperbolic_cosine(const Complex& z) {
  const Complex below = square_root(plus(z, -1));
  const Complex above = square_root(plus(z, 1));
  return {of(Op::Asinh, (conjugate(below) * above).real),
          2 * of(Op::Atan2, below.imaginary, above.real)};
}

Complex inverse_hyperbolic_tangent(const Complex& z) {
  return scaled(logarithm_of_one_plus(z) - logarithm_of_one_plus(-z), 0.5);
}

/// Multiplies the first half of the last axis by the second, until one element is left.
Complex product_by_halves(Complex z, int64_t count) {
  Shape shape = z.real.shape();
  for (; count > 1; count = ceil_div(count, 2)) {
    shape.back() = ceil_div(count, 2);
    const auto from = [&](Value part, const Expr& first, int fill) {
      prim::View view{.map = identity_index(shape)};
      view.map.back() = view.map.back() + first;
      if (first != 0 && count % 2 == 1) view.fill = Scalar::from_int(part.dtype(), fill);
      return Value(part.graph(), part.graph().view(part.id(), shape, std::move(view)));
    };
    const auto half = [&](const Expr& first) {
      return Complex{from(z.real, first, 1), from(z.imaginary, first, 0)};
    };
    z = half(0) * half(shape.back());
  }
  return {squeeze(z.real, {-1}), squeeze(z.imaginary, {-1})};
}

/// Multiplies the moduli and adds the angles, in f64.
Complex polar_product(const Complex& z, const ops::Axes& axes) {
  const Complex wide{cast(z.real, DType::F64), cast(z.imaginary, DType::F64)};
  const Value length = reduce(Reduction::Product, modulus(wide), axes);
  const Value turn = reduce(Reduction::Sum, angle(wide), axes);
  return {cast(length * of(Op::Cos, turn), z.real.dtype()),
          cast(times_sine(length, turn), z.real.dtype())};
}

}  // namespace

Complex apply(Op op, std::span<const Complex> operands) {
  const Complex& z = operands.front();
  const Complex& w = operands.back();
  switch (op) {
    case Op::Add: return z + w;
    case Op::Sub: return z - w;
    case Op::Mul: return z * w;
    case Op::Div: return quotient(z, w);
    case Op::Neg: return -z;
    case Op::Sqrt: return square_root(z);
    case Op::Pow: return power(z, w);
    case Op::Exp: return exponential(z);
    case Op::Exp2: return exponential(Op::Exp2, z.real, z.imaginary * std::numbers::ln2);
    case Op::Expm1: return exponential_less_one(z);
    case Op::Log: return logarithm(z);
    case Op::Log2: return scaled(logarithm(z), std::numbers::log2e);
    case Op::Log10: return scaled(logarithm(z), std::numbers::log10e);
    case Op::Log1p: return logarithm_of_one_plus(z);
    case Op::Sin: return over_i(hyperbolic_sine(times_i(z)));
    case Op::Cos: return hyperbolic_cosine(times_i(z));
    case Op::Tan: return over_i(hyperbolic_tangent(times_i(z)));
    case Op::Asin: return inverse_sine(z);
    case Op::Acos: return inverse_cosine(z);
    case Op::Atan: return over_i(inverse_hyperbolic_tangent(times_i(z)));
    case Op::Sinh: return hyperbolic_sine(z);
    case Op::Cosh: return hyperbolic_cosine(z);
    case Op::Tanh: return hyperbolic_tangent(z);
    case Op::Asinh: return over_i(inverse_sine(times_i(z)));
    case Op::Acosh: return inverse_hyperbolic_cosine(z);
    case Op::Atanh: return inverse_hyperbolic_tangent(z);
    default: internal_error("an op on complex values has no expansion");
  }
}

Value modulus(const Complex& z) {
  const Rescaled rescaled(z);
  const Value finite = sqrt(squared_modulus(rescaled.value())) * rescaled.power(1);
  return select(is_infinite(z), constant(finite, kInfinity), finite);
}

Complex product(const Complex& z, const std::vector<int>& axes) {
  ops::Axes order;
  Shape rows;
  Expr count = 1;
  for (int axis = 0; axis < z.real.rank(); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      count = count * z.real.size(axis);
    } else {
      order.push_back(axis);
      rows.push_back(z.real.size(axis));
    }
  }
  // A reduction has one operand, and a tree of multiplications needs to know its depth.
  if (!count.is_constant()) return polar_product(z, {axes.begin(), axes.end()});
  order.insert(order.end(), axes.begin(), axes.end());
  rows.push_back(count);
  const auto as_rows = [&](Value part) { return reshape(permute(part, order), rows); };
  return product_by_halves({as_rows(z.real), as_rows(z.imaginary)}, count.constant_term());
}

}  // namespace frit::impl::legalize
