// Between real values and scaled integers or narrow floats.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// real = (stored - zero_point) * scale
///
/// A scale or zero point of rank 0 serves the whole tensor. Otherwise it has one axis for each of
/// `axes`; or, with `blocks`, the tensor's rank and an entry for each block; or, with neither, any
/// shape that broadcasts to the tensor's.
struct Scaling {
  Value scale;
  std::optional<Value> zero_point;
  Axes axes;                    ///< With `blocks`, the last axes unless given.
  std::vector<int64_t> blocks;  ///< The length of a block along each of `axes`.
};

/// Rounds to nearest even. Only floats may be left to overflow, by turning `saturate` off.
[[nodiscard]] Value quantize(Value x, const Scaling& scaling, DType type, bool saturate);
/// Without a `type`, the result has the scale's, or f32 if that has no arithmetic.
[[nodiscard]] Value dequantize(Value stored, const Scaling& scaling, std::optional<DType> type);

/// `x` rounded to the multiples of a step for each `block` of its last axis. The step is the
/// block's greatest magnitude over 127, so products can multiply the result as bytes.
[[nodiscard]] Value round_to_bytes(Value x, int64_t block);

/// The OCP's microscaling: elements of a narrow float `type`, then an f8e8m0fnu scale for each
/// block along `axis`.
[[nodiscard]] std::vector<Value> mx_quantize(Value x, DType type, int64_t axis, int64_t block);

}  // namespace frit::impl::ops
