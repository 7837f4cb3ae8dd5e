// The ops on complex values, in ops on their parts.
#pragma once

#include <span>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::legalize {

/// The parts have one shape, and are both f32 or both f64.
struct Complex {
  ops::Value real;
  ops::Value imaginary;
};

/// An op whose operands and result are all complex.
[[nodiscard]] Complex apply(Op op, std::span<const Complex> operands);
[[nodiscard]] ops::Value modulus(const Complex& z);
/// The product over `axes`, which are ascending.
[[nodiscard]] Complex product(const Complex& z, const std::vector<int>& axes);

}  // namespace frit::impl::legalize
