// The scalar ops of the graph, in native lane instructions, for every device.
#pragma once

#include <span>

#include "kernel/lane_builder.hpp"

namespace frit::impl::math {

/// What the device can do, as far as it changes the instructions chosen here.
struct Features {
  bool fma = false;  ///< `mul_add` rounds once.
  bool f16_conversion = false;
};

/// Builds `op` exactly as docs/numerics.md defines it, for every type that the op table accepts.
/// Operands may mix scalars and vectors. `result` is the op's result type. No input traps.
[[nodiscard]] lane::Value apply(Op op, std::span<const lane::Value> operands, DType result,
                                Features features);

}  // namespace frit::impl::math
