#pragma once

#include "fusion/plan.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

/// Merges groups that touch the same tensor in the same way: siblings, and producers that the sweep
/// had to place before it knew their consumers' axes. Temporaries that this frees are dropped.
void merge_groups(const Graph& graph, const Tuning& tuning, Plan& plan);

}  // namespace frit::impl::fusion
