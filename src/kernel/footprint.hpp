// Which bytes of a buffer a kernel touches, as it moves along its first parallel axes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel/tile.hpp"

namespace frit::impl::tile {

/// At one point of the first parallel axes, all accesses lie in the `bytes` that start at `first`
/// plus each coordinate times its step. Conditions are ignored, so that may pass the buffer's ends.
///
/// The footprints of a stored buffer follow each other in row-major order, with no gap or overlap.
struct Footprint {
  std::vector<Expr> steps;  ///< In bytes. None is negative.
  Expr first;
  Expr bytes;
  bool is_stored = false;
};

/// Along the first `axes` parallel axes. None if the kernel does not move through the buffer from
/// front to back in even steps, or if it both loads and stores it.
[[nodiscard]] std::optional<Footprint> footprint_of(const Kernel& kernel, int buffer, int axes);

/// The most `axes` for which each of `buffers` has a footprint.
[[nodiscard]] int axes_with_footprints(const Kernel& kernel, std::span<const int> buffers);

}  // namespace frit::impl::tile
