#pragma once

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// If a GPU has an atomic instruction for what a scatter does, makes all its axes parallel. That
/// changes no result but the order in which floats are added.
void make_scatter_atomic(tile::Kernel& kernel);

}  // namespace frit::impl::schedule
