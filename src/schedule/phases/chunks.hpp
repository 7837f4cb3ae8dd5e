// Cutting the rows of a kernel into chunks, which tasks of their own can work on.
#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// The inner `axis` in `count` chunks of `length`. The last ones may be shorter, or empty.
struct Chunking {
  int axis = 0;
  Expr count;
  Expr length;

  [[nodiscard]] tile::Range window(const tile::Kernel& kernel, const Expr& chunk) const {
    return {chunk * length, min((chunk + 1) * length, kernel.axes[axis].extent)};
  }
};

/// About `wanted` chunks at the hint, none of them empty. Their length is static, so at other sizes
/// their number follows the row.
[[nodiscard]] Chunking chunks_along(const tile::Kernel& kernel, int axis, int64_t wanted);

/// `whole` with the number of the chunk as a new first axis, which picks the window of the cut one.
[[nodiscard]] tile::Kernel in_chunks(const tile::Kernel& whole, const Chunking& chunking);

/// The row-major position along `axes`.
[[nodiscard]] Expr position_along(const tile::Kernel& kernel, tile::AxisSet axes);

/// The axis that the largest loads of `kernel` are contiguous along, if any.
[[nodiscard]] std::optional<int> contiguous_axis(const tile::Kernel& kernel);

}  // namespace frit::impl::schedule
