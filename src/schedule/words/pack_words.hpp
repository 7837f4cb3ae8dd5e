#pragma once

#include "kernel/tile.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// Rewrites each dot whose factors fit one of the target's `dot_instructions`, so that it runs over
/// words that hold several neighbours along the depth. No factor is rounded.
void pack_words(tile::Kernel& kernel, const Target& target);

}  // namespace frit::impl::schedule
