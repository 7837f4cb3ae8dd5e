// What each scalar op and each reduction gives.
#pragma once

#include <span>

#include "scalar/op.hpp"
#include "scalar/reduction.hpp"
#include "scalar/scalar.hpp"

namespace frit::impl::reference {

/// The operands suit `op`, and `result` is the type that it gives for them.
[[nodiscard]] Scalar apply(Op op, std::span<const Scalar> operands, DType result);

/// Reduces `elements`, which are of `type` and may be none.
[[nodiscard]] Scalar reduce(Reduction reduction, std::span<const Scalar> elements, DType type);

}  // namespace frit::impl::reference
