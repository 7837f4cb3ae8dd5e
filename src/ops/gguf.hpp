// The quantized formats of GGUF files. Each stores a fixed number of weights in a block of bytes.
#pragma once

#include <string_view>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// The f32 weights of the `shape` that a vector of u8 holds. Each row has whole blocks.
/// `format` is a name such as "q4_0". Those that need large codebooks are refused.
[[nodiscard]] Value dequantize_gguf(Value bytes, std::string_view format, const Shape& shape);

}  // namespace frit::impl::ops
