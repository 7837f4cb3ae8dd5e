// The values that stand in for real types that kernels lack.
//
// A quantized or raw type, or an integer alone in its byte, is carried as its storage. A packed
// type is carried as the i32 or f32 with the same value. A kernel type carries itself.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::legalize {

/// Of a complex type, that of each part.
[[nodiscard]] DType carrier_type(DType type);
/// The carrier of a value that is not complex.
[[nodiscard]] Scalar carried(Scalar value);

/// The number that a carrier of `type` stands for, in some kernel type.
[[nodiscard]] ops::Value to_number(ops::Value carrier, DType type);
/// The carrier of `number` cast to `type`.
[[nodiscard]] ops::Value from_number(ops::Value number, DType type);

/// The bits that a carrier of `type` stands for: the carrier itself, or for a packed type an i32
/// whose low bits count.
[[nodiscard]] ops::Value to_bits(ops::Value carrier, DType type);
[[nodiscard]] ops::Value from_bits(ops::Value bits, DType type);

}  // namespace frit::impl::legalize
