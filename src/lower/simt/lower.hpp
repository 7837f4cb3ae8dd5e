// Distributes a tile kernel over a GPU's blocks and threads.
#pragma once

#include "lower/common/lowered.hpp"
#include "lower/simt/plan/problem.hpp"

namespace frit::impl::simt {

[[nodiscard]] Lowered lower(const Problem& problem);

/// What the schedule needs to know of the form that a kernel would take.
struct Outlook {
  bool is_tiled_attention = false;
  /// Into how many chunks its reductions should be split, to occupy the whole device.
  int chunks = 1;
};
[[nodiscard]] Outlook outlook(const Problem& problem);

}  // namespace frit::impl::simt
