// The scalar ops of the graph, in native lane instructions, for every device.
#pragma once

#include <span>

#include "kernel/lane_builder.hpp"
#include "math/features.hpp"

namespace frit::impl::math {

/// Builds `op` exactly as docs/numerics.md defines it, for every type that the op table accepts.
/// Operands may mix scalars and vectors. `result` is the op's result type. No input traps.
[[nodiscard]] lane::Value apply(Op op, std::span<const lane::Value> operands, DType result,
                                Features features);

}  // namespace frit::impl::math
