#include "ops/special.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <ranges>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

using std::numbers::pi;

/// B(2), B(4), ... B(16).
constexpr std::array kBernoulli{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
/// Recurrences move an argument up by this much, to where the series in those numbers are exact.
constexpr int kSeriesShift = 10;

Value in_double(Value x) {
  return cast(widen(x), DType::F64);
}

Value infinity_like(Value x) {
  return constant(x, std::numeric_limits<double>::infinity());
}

/// The constant term comes first.
Value polynomial(Value x, const std::vector<double>& coefficients) {
  Value total = constant(x, coefficients.back());
  for (const double coefficient : coefficients | std::views::reverse | std::views::drop(1)) {
    total = (total * x) + coefficient;
  }
  return total;
}

/// `first`, and then each Bernoulli number B(n) times `factor(n)`.
template <class Factor>
std::vector<double> bernoulli_series(std::vector<double> first, Factor factor) {
  for (double n = 2; const double number : kBernoulli) {
    first.push_back(number * factor(n));
    n += 2;
  }
  return first;
}

/// For `x` >= 0, by Stirling's series.
Value log_gamma_of_positive(Value x) {
  const Value is_small = x < kSeriesShift;
  const Value z = select(is_small, x + kSeriesShift, x);
  const auto terms = bernoulli_series({}, [](double n) { return 1 / (n * (n - 1)); });
  const Value series = (polynomial(1 / (z * z), terms) / z) + ((std::log(2 * pi) - 1) / 2);
  Value skipped = x;
  for (int step = 1; step < kSeriesShift; ++step) skipped = skipped * (x + step);
  const Value result =
      ((z - 0.5) * (log(z) - 1)) + series - select(is_small, log(skipped), constant(x, 0));
  return select(equals(x, 1) | equals(x, 2), constant(x, 0), result);
}

Value digamma(Value x) {
  const Value mirrored = select(x < 0, 1 - x, x);
  const Value z = mirrored + kSeriesShift;
  const auto terms = bernoulli_series({0}, [](double n) { return 1 / n; });
  Value skipped = 1 / mirrored;
  for (int step = 1; step < kSeriesShift; ++step) skipped = skipped + (1 / (mirrored + step));
  const Value positive = log(z) - (0.5 / z) - polynomial(1 / (z * z), terms) - skipped;
  const Value fraction = x - map(Op::Round, {x});
  const Value negative = select(equals(fraction, 0), constant(x, std::nan("")),
                                positive - (pi / map(Op::Tan, {pi * fraction})));
  return select(equals(x, 0), -1 / x, select(x < 0, negative, positive));
}

/// The sum of (x + k)^-power over all k from 0, for `x` >= 0, by Euler and Maclaurin.
Value hurwitz_zeta(Value x, int64_t whole_power) {
  const int64_t shift = kSeriesShift + (2 * whole_power);
  const auto power = static_cast<double>(whole_power);
  const Value z = x + static_cast<double>(shift);
  const auto terms = bernoulli_series({1 / (power - 1)}, [&](double n) {
    double binomial = 1;
    for (int k = 1; k < n; ++k) binomial *= (power - 1 + k) / k;
    return binomial / n;
  });
  const Value tail = (polynomial(1 / (z * z), terms) + (0.5 / z)) * pow(z, constant(z, 1 - power));
  const Value steps = cast(arange(x.graph(), 0, shift, 1), DType::F64);
  return reduce(Reduction::Sum, pow(unsqueeze(x, {-1}) + steps, constant(x, -power)), {-1}) + tail;
}

/// `inverse_erf` in f32. With w = -log(1 - value^2), the quotient of the result and `value`
/// is smooth in w, and further out in its root. The polynomials interpolate it at Chebyshev's
/// nodes.
Value inverse_erf_of_floats(Value value, Value complement) {
  const auto over = [](Value x, double low, double high, const std::vector<double>& terms) {
    return polynomial((x - ((low + high) / 2)) * (2 / (high - low)), terms);
  };
  const Value w = -log(complement * (1 + value));
  const Value root = sqrt(w);
  const Value near = over(w, 0, 4,
                          {1.37721521, 0.499536326, -0.00787255952, -0.0135397203, 0.00345481147,
                           0.000251910189, -0.000311291617, 2.75962328e-05, 1.68489183e-05});
  const Value far =
      over(root, 2, 4.2,
           {2.93323157, 1.10369164, 0.00903173013, -0.00757800814, 0.00599078981, -0.00440203653,
            0.00247351479, -0.000514965893, -0.000474835717, 0.000277093107});
  const Value farthest =
      over(root, 4.2, 10.3,
           {7.12113664, 3.07544067, -0.00470670241, 0.000308641058, 0.000378606459, -0.000266727467,
            0.000164749601, -0.000161091001, 7.43392037e-05});
  const Value quotient = select(w < 4, near, select(root < 4.2, far, farthest));
  return select(equals(complement, 0), infinity_like(value), quotient * value);
}

/// For `value` >= 0, given 1 - `value` too. Halley's method refines Winitzki's estimate.
Value inverse_erf(Value value, Value complement) {
  if (value.dtype() == DType::F32) return inverse_erf_of_floats(value, complement);
  constexpr double kWinitzki = 0.147;
  const Value is_central = value < 0.5;
  const Value logarithm = select(is_central, log1p(-value * value), log(complement * (1 + value)));
  const Value middle = (2 / (pi * kWinitzki)) + (logarithm / 2);
  const Value square = sqrt((middle * middle) - (logarithm / kWinitzki)) - middle;
  Value x = sqrt(map(Op::Max, {square, constant(value, 0)}));
  for (int round = 0; round < 4; ++round) {
    const Value excess =
        select(is_central, map(Op::Erf, {x}) - value, complement - map(Op::Erfc, {x}));
    const Value half_growth = exp(x * x / 2);  // Its square may overflow.
    const Value step = excess * half_growth * half_growth * (std::sqrt(pi) / 2);
    x = x - (step / (1 + (x * step)));
  }
  return select(equals(complement, 0), infinity_like(x), x);
}

}  // namespace

Value log_gamma(Value x) {
  const Value wide = in_double(x);
  const Value positive = log_gamma_of_positive(abs(wide));
  const Value sine = abs(map(Op::Sin, {pi * (wide - map(Op::Round, {wide}))}));
  const Value reflected = std::log(pi) - log(abs(wide)) - log(sine) - positive;
  return cast(select(isinf(wide), infinity_like(wide), select(wide < 0, reflected, positive)),
              x.dtype());
}

Value polygamma(Value x, int64_t order) {
  constexpr int64_t kMostOrder = 170;  // The factorial of the next is too large for f64.
  require(order >= 0 && order <= kMostOrder, Status::InvalidArguments,
          "the order is {}, not from 0 to {}", order, kMostOrder);
  const Value wide = in_double(x);
  if (order == 0) return cast(digamma(wide), x.dtype());
  // Below zero, the terms on the left of the poles are a difference of two more sums.
  const int64_t power = order + 1;
  const Value below = map(Op::Floor, {wide});
  const Value right = hurwitz_zeta(select(wide < 0, wide - below, abs(wide)), power);
  const Value left = hurwitz_zeta(below + 1 - wide, power) - hurwitz_zeta(1 + abs(wide), power);
  const double sign = power % 2 == 0 ? 1 : -1;
  const Value sum = right + select(wide < 0, left * sign, constant(wide, 0));
  return cast(sum * (sign * std::tgamma(static_cast<double>(power))), x.dtype());
}

Value erfcx(Value x) {
  constexpr double kFar = 10;
  constexpr int kFarTerms = 13;
  const Value wide = in_double(x);
  std::vector<double> terms{1};
  for (int k = 1; k < kFarTerms; ++k) terms.push_back(terms.back() * (0.5 - k));
  const Value asymptotic = polynomial(1 / (wide * wide), terms) / std::sqrt(pi) / wide;
  return cast(select(wide < kFar, exp(wide * wide) * map(Op::Erfc, {wide}), asymptotic), x.dtype());
}

Value erfinv(Value x) {
  const Value wide = widen(x);
  const Value size = inverse_erf(abs(wide), 1 - abs(wide));
  return cast(map(Op::CopySign, {size, wide}), x.dtype());
}

Value normal_quantile(Value probability) {
  const DType type = probability.dtype();
  const Value twice = 2 * widen(probability);
  const Value size = inverse_erf(abs(twice - 1), map(Op::Min, {twice, 2 - twice}));
  return cast(map(Op::CopySign, {size, twice - 1}) * std::numbers::sqrt2, type);
}

Value bessel_i(Value x, int64_t order, bool is_scaled) {
  // The power series serves up to `kFar`, and the asymptotic one from there.
  constexpr double kFar = 20;
  constexpr int kNearTerms = 36;
  constexpr int kFarTerms = 22;
  require(order == 0 || order == 1, Status::InvalidArguments, "the order is {}, not 0 or 1", order);
  const auto n = static_cast<double>(order);
  std::vector<double> near_terms{1};
  for (int k = 1; k < kNearTerms; ++k) near_terms.push_back(near_terms.back() / (k * (k + n)));
  std::vector<double> far_terms{1 / std::sqrt(2 * pi)};
  for (int k = 1; k < kFarTerms; ++k) {
    far_terms.push_back(far_terms.back() * (std::pow((2 * k) - 1, 2) - (4 * n * n)) / (8 * k));
  }
  const Value wide = in_double(x);
  const Value size = abs(wide);
  const Value near = polynomial(size * size / 4, near_terms) * pow(size / 2, constant(size, n));
  const Value far = polynomial(1 / size, far_terms) * rsqrt(size);
  const Value result = is_scaled ? select(size < kFar, near * exp(-size), far)
                                 : select(size < kFar, near, far * exp(size));
  return cast(order == 0 ? result : map(Op::CopySign, {result, wide}), x.dtype());
}

Value spherical_bessel_j0(Value x) {
  const Value wide = in_double(x);
  const Value ratio = select(isinf(wide), constant(wide, 0), map(Op::Sin, {wide}) / wide);
  return cast(select(equals(wide, 0), constant(wide, 1), ratio), x.dtype());
}

}  // namespace frit::impl::ops
