#include "math/polynomial.hpp"

#include <optional>

namespace frit::impl::math {

namespace {

/// Horner's rule on every `step`-th coefficient from the first, with `sum` for the higher terms.
Value horner(Value x, std::span<const double> coefficients, size_t step, std::optional<Value> sum) {
  for (size_t term = (coefficients.size() + step - 1) / step; term-- > 0;) {
    const double coefficient = coefficients[term * step];
    sum = sum ? mul_add(*sum, x, coefficient) : like(x, coefficient);
  }
  return sum.value();
}

}  // namespace

Value polynomial(Value x, std::span<const double> coefficients) {
  constexpr size_t kLongestChain = 13;
  constexpr size_t kLeadingTerms = 3;  // They decide the error.
  if (coefficients.size() <= kLongestChain) return horner(x, coefficients, 1, std::nullopt);
  // The other terms form two chains, which run side by side.
  const Value even = horner(x * x, coefficients.subspan(kLeadingTerms), 2, std::nullopt);
  const Value odd = horner(x * x, coefficients.subspan(kLeadingTerms + 1), 2, std::nullopt);
  return horner(x, coefficients.first(kLeadingTerms), 1, mul_add(odd, x, even));
}

Value polynomial(Value x, const Constants& coefficients) {
  return polynomial(x, coefficients.of(x));
}

Value series(Value x, const Constants& p) {
  return mul_add(x * x, polynomial(x, p), x);
}

Value odd_series(Value x, const Constants& p) {
  const Value square = x * x;
  return mul_add(x, square * polynomial(square, p), x);
}

}  // namespace frit::impl::math
