// Distributes a tile kernel over a GPU's blocks and threads.
#pragma once

#include "lower/common/lowered.hpp"
#include "lower/simt/problem.hpp"

namespace frit::impl::simt {

[[nodiscard]] Lowered lower(const Problem& problem);

/// Whether the kernel is an attention that can run tile by tile.
[[nodiscard]] bool has_tiles_for_attention(const Problem& problem);

/// Into how many chunks the kernel's reductions should be split, to occupy the whole device.
[[nodiscard]] int wanted_chunks(const Problem& problem);

}  // namespace frit::impl::simt
