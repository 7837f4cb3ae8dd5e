#pragma once

#include <cmath>

#include "scalar/op.hpp"

namespace frit::impl::accuracy {

/// A unary function ignores its second argument.
template <class Float>
using HostFunction = Float (*)(Float, Float);

/// The C library's version of an op that `math` expands for floats. Null for any other op.
template <class Float>
[[nodiscard]] HostFunction<Float> host_function(Op op) {
  switch (op) {
    case Op::Rem: return [](Float x, Float y) { return std::fmod(x, y); };
    case Op::Pow: return [](Float x, Float y) { return std::pow(x, y); };
    case Op::Atan2: return [](Float y, Float x) { return std::atan2(y, x); };
    case Op::Exp: return [](Float x, Float) { return std::exp(x); };
    case Op::Exp2: return [](Float x, Float) { return std::exp2(x); };
    case Op::Expm1: return [](Float x, Float) { return std::expm1(x); };
    case Op::Log: return [](Float x, Float) { return std::log(x); };
    case Op::Log2: return [](Float x, Float) { return std::log2(x); };
    case Op::Log10: return [](Float x, Float) { return std::log10(x); };
    case Op::Log1p: return [](Float x, Float) { return std::log1p(x); };
    case Op::Sin: return [](Float x, Float) { return std::sin(x); };
    case Op::Cos: return [](Float x, Float) { return std::cos(x); };
    case Op::Tan: return [](Float x, Float) { return std::tan(x); };
    case Op::Asin: return [](Float x, Float) { return std::asin(x); };
    case Op::Acos: return [](Float x, Float) { return std::acos(x); };
    case Op::Atan: return [](Float x, Float) { return std::atan(x); };
    case Op::Sinh: return [](Float x, Float) { return std::sinh(x); };
    case Op::Cosh: return [](Float x, Float) { return std::cosh(x); };
    case Op::Tanh: return [](Float x, Float) { return std::tanh(x); };
    case Op::Asinh: return [](Float x, Float) { return std::asinh(x); };
    case Op::Acosh: return [](Float x, Float) { return std::acosh(x); };
    case Op::Atanh: return [](Float x, Float) { return std::atanh(x); };
    case Op::Erf: return [](Float x, Float) { return std::erf(x); };
    case Op::Erfc: return [](Float x, Float) { return std::erfc(x); };
    default: return nullptr;
  }
}

}  // namespace frit::impl::accuracy
