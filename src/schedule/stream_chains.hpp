#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Gives a chain of dots the form of a `tile::Stream`, and derives from its masks when a block can
/// be skipped. The only reductions in such a kernel are those of an online softmax. A chain that
/// cannot run block by block, and any other kernel, stays as it is.
void stream_chains(tile::Kernel& kernel);

}  // namespace frit::impl::schedule
