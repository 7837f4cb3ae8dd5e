// Expressions of the index algebra in lane instructions, for every device.
#pragma once

#include <functional>

#include "kernel/lane_builder.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl::math {

/// i32 if the ranges prove that every step of `expr` fits it, else i64.
[[nodiscard]] DType index_type(const Expr& expr);

/// Gives an expression of sizes, which the host computes before the launch, as an i64.
using FromHost = std::function<lane::Value(const Expr& value)>;

/// `expr`, computed in the integer type `type`. `index` gives the value of each index, by slot.
/// Terms are added from the outermost loop inwards, so that as much as possible is hoisted.
///
/// With `from_host`, all that follows from sizes alone comes from there, and a division by such a
/// value is a multiplication by its reciprocal.
[[nodiscard]] lane::Value evaluate(lane::Builder& builder, const Expr& expr, DType type,
                                   const std::function<lane::Value(int slot)>& index,
                                   const FromHost& from_host = {});

}  // namespace frit::impl::math
