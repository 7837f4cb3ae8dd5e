// Exact simplifications of one lane op.
#pragma once

#include <optional>
#include <span>

#include "kernel/lane_builder.hpp"

namespace frit::impl::lane {

/// An operand or a constant that equals `op` of `operands`. Float arithmetic is never folded.
[[nodiscard]] std::optional<Value> fold(Op op, std::span<const Value> operands, DType result);

}  // namespace frit::impl::lane
