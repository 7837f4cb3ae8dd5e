// Conversions beyond the plain cast and bitcast.
#pragma once

#include <cstdint>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// A cast in which what `type` cannot hold becomes its nearest finite value. NaN stays NaN, or
/// becomes 0 in an integer type.
[[nodiscard]] Value saturating_cast(Value x, DType type);

enum class Rounding : uint8_t { Nearest, Up, Down };

/// ONNX's cast to f8e8m0fnu, of the magnitude of `x`. Ties round up. Zero and all else outside the
/// type's range become the nearer end if `saturate` is set, and otherwise NaN.
[[nodiscard]] Value round_to_power_of_two(Value x, Rounding rounding, bool saturate);

/// The bytes of each row of `x`, read as elements of `type`. The last axis grows or shrinks to
/// suit.
[[nodiscard]] Value reinterpret(Value x, DType type);

/// How a word is divided: into `count` fields of `bits` each, the first in the low bits.
struct Fields {
  int bits = 0;
  int count = 1;
};

/// Replaces each integer by its fields, one after another along `axis`. The type stays.
[[nodiscard]] Value split_fields(Value words, int axis, Fields fields);
/// The reverse. Only the low bits of each value count.
[[nodiscard]] Value join_fields(Value values, int axis, Fields fields);

/// `first` and `second`, which have one type and shape, along a new last axis.
[[nodiscard]] Value pair_up(Value first, Value second);

}  // namespace frit::impl::ops
