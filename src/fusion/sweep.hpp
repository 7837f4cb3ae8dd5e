#pragma once

#include "fusion/plan.hpp"

namespace frit::impl::fusion {

/// Forms groups in one pass from the outputs to the inputs. A node is recomputed in each consumer,
/// joins its earliest consumer's group, or starts a group before all of them, so no cycle can form.
/// Unless `across_ops`, nothing is fused across the ends of the user's ops.
/// `frozen` holds the positions of the inputs that count as constants. The contractions in `apart`
/// are kept out of the group of the softmax that they sum by.
[[nodiscard]] Plan sweep(const Graph& graph, bool across_ops, std::span<const int> frozen,
                         std::span<const NodeId> apart = {});

}  // namespace frit::impl::fusion
