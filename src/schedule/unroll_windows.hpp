#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Writes out the sums and maxima over small windows, as in pooling and depthwise convolution, tap
/// by tap. Each condition at an edge is then about one axis, and can be cut out of its loop.
void unroll_windows(tile::Kernel& kernel);

}  // namespace frit::impl::schedule
