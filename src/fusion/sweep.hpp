#pragma once

#include "fusion/plan.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

/// Forms groups in one pass from the outputs to the inputs. A node is recomputed in each consumer,
/// joins its earliest consumer's group, or starts a group before all of them, so no cycle can form.
/// Unless `across_ops`, nothing is fused across the ends of the user's ops.
/// `frozen` holds the positions of the inputs that count as constants.
[[nodiscard]] Plan sweep(const Graph& graph, const Tuning& tuning, bool across_ops,
                         std::span<const int> frozen);

}  // namespace frit::impl::fusion
