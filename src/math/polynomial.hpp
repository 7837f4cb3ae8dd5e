#pragma once

#include <span>

#include "math/float_bits.hpp"

namespace frit::impl::math {

/// A list of numbers for each precision.
struct Constants {
  std::span<const double> f32;
  std::span<const double> f64;

  [[nodiscard]] std::span<const double> of(Value x) const { return is_f32(x) ? f32 : f64; }
};

/// c[0] + c[1] x + c[2] x^2 + ..., by Horner's rule.
[[nodiscard]] Value polynomial(Value x, std::span<const double> coefficients);
[[nodiscard]] Value polynomial(Value x, const Constants& coefficients);

/// x + x^2 p(x). The leading term is added last, so the rounding errors of p count for little.
[[nodiscard]] Value series(Value x, const Constants& p);
/// x + x^3 p(x^2), likewise.
[[nodiscard]] Value odd_series(Value x, const Constants& p);

}  // namespace frit::impl::math
