// Ops that depend on how floats are represented: their bits, their exponents and their range.
#pragma once

#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// sqrt(a * a + b * b), without overflow or underflow on the way.
[[nodiscard]] Value hypot(Value a, Value b);
/// The neighbour of `x` on the side of `target`.
[[nodiscard]] Value nextafter(Value x, Value target);
/// A fraction whose magnitude lies in [0.5, 1), and an i32 exponent of 2. Zero, the infinities and
/// NaN stay as they are, with the exponent 0.
[[nodiscard]] std::vector<Value> frexp(Value x);
/// `x` times 2 to the integer `exponent`, also where that power alone would overflow.
[[nodiscard]] Value ldexp(Value x, Value exponent);

}  // namespace frit::impl::ops
