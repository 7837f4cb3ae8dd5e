#include "math/polynomial.hpp"

namespace frit::impl::math {

Value polynomial(Value x, std::span<const double> coefficients) {
  Value sum = like(x, coefficients.back());
  for (size_t power = coefficients.size() - 1; power-- > 0;) {
    sum = mul_add(sum, x, coefficients[power]);
  }
  return sum;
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
