#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// If all that the kernel reduces is dots along the same axes, and dots inside their factors that
/// vary along those, gives it the form of a `tile::Stream` with no maximum. Any other kernel stays
/// as it is.
void stream_products(tile::Kernel& kernel);

}  // namespace frit::impl::schedule
