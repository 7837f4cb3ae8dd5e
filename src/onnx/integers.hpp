// What the products and convolutions of quantized integers share.
#pragma once

#include <optional>

#include "onnx/use.hpp"
#include "ops/elementwise.hpp"
#include "ops/quantization.hpp"

namespace frit::impl::onnx {

/// `x` stays as narrow as it is unless there is something to subtract.
[[nodiscard]] inline Value less_zero_point(Value x, std::optional<Value> zero_point) {
  require_accepted(Operands::Integer, x.dtype());
  if (!zero_point || zero_point->uniform_value() == Scalar::from_int(x.dtype(), 0)) return x;
  return cast(x, DType::I32) - cast(*zero_point, DType::I32);
}

/// Sums of products of operands with those two scales, in the result's scale and type.
[[nodiscard]] inline Value requantized(Value sums, Value left_scale, Value right_scale, Value scale,
                                       Value zero_point) {
  const Value factor = widen(left_scale) * widen(right_scale) / widen(scale);
  return quantize(cast(sums, factor.dtype()) * factor, {constant(factor, 1), zero_point},
                  zero_point.dtype(), /*saturate=*/true);
}

}  // namespace frit::impl::onnx
