// The rearrangements of operands that several families of ops share.
#pragma once

#include <string_view>

#include "onnx/use.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {

/// Swaps the last two axes of `x`, if it has two and the flag `name` is set.
[[nodiscard]] inline Value transposed_if(Use& use, std::string_view name, Value x) {
  return use.flag(name) && x.rank() >= 2 ? swap_axes(x, -1, -2) : x;
}

/// [batch, length, heads * size] as [batch, heads, length, size].
[[nodiscard]] inline Value split_heads(Value x, int64_t heads) {
  require_nonnegative(x.graph(), -floor_mod(x.size(2), heads),
                      fmt::format("{} elements do not form {} heads", x.size(2), heads));
  return move_axis(reshape(x, {x.size(0), x.size(1), heads, floor_div(x.size(2), heads)}), 2, 1);
}

/// The reverse.
[[nodiscard]] inline Value merge_heads(Value x) {
  return reshape(move_axis(x, 1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

}  // namespace frit::impl::onnx
