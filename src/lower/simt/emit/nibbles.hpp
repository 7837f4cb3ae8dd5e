// Weights of 4 bits, two at a time.
#pragma once

#include <optional>
#include <span>

#include "lower/simt/emit/thread.hpp"

namespace frit::impl::simt {

/// If the value `id` is `(level - zero point) * scale`, rounded to the f16 or bf16 of the scale,
/// with integers of 4 bits: its elements at `points`, by instructions on pairs of that type. They
/// have the same bits as by way of f32, since there too only the product is rounded.
[[nodiscard]] std::optional<lane::Values> dequantize_in_pairs(Thread& thread, tile::ValueId id,
                                                              std::span<const Point> points);

}  // namespace frit::impl::simt
