#pragma once

#include <optional>

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// real = (bytes - zero_point) * scale
struct QuantizedOperand {
  Value bytes;
  Value scale;
  std::optional<Value> zero_point;
};

/// The matmul of the real numbers, from exact sums of bytes, in the type that the scales compute
/// in. The parameters of `b` may have an entry for each column.
[[nodiscard]] Value real_product(Use& use, const QuantizedOperand& a, const QuantizedOperand& b);

}  // namespace frit::impl::onnx
