#pragma once

#include <optional>

#include "fusion/plan.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

/// One group that does the work of `first` and then `second`, if a tensor that both touch lines
/// their axes up, and `second` needs each result of `first` only at the point that computes it.
[[nodiscard]] std::optional<Group> combine(const Graph& graph, const Tuning& tuning,
                                           const Group& first, const Group& second);

}  // namespace frit::impl::fusion
