// Special functions of floats, from series and recurrences. They compute in f64 and round once,
// except that the two inverses have polynomials of their own for f32.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// The logarithm of the magnitude of the gamma function.
[[nodiscard]] Value log_gamma(Value x);
/// Its derivative number `order + 1`. That of order 0 is the digamma function.
[[nodiscard]] Value polygamma(Value x, int64_t order);

/// exp(x * x) * erfc(x).
[[nodiscard]] Value erfcx(Value x);
[[nodiscard]] Value erfinv(Value x);
/// The inverse of the normal distribution function.
[[nodiscard]] Value normal_quantile(Value probability);

/// The modified Bessel function of the first kind, of `order` 0 or 1. If it `is_scaled`, it is
/// multiplied by exp(-|x|).
[[nodiscard]] Value bessel_i(Value x, int64_t order, bool is_scaled);
/// sin(x) / x, which is the spherical Bessel function of order 0.
[[nodiscard]] Value spherical_bessel_j0(Value x);

}  // namespace frit::impl::ops
