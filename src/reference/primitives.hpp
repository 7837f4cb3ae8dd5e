// What each primitive on tensors means.
#pragma once

#include <cstdint>
#include <span>

#include "graph/graph.hpp"
#include "reference/host_tensor.hpp"

namespace frit::impl::reference {

/// The value of the node `id`, which is not one of control. `inputs` are those of the graph.
[[nodiscard]] HostTensor evaluate_node(const Graph& graph, NodeId id,
                                       std::span<const int64_t> sizes,
                                       std::span<const HostTensor> inputs,
                                       std::span<const HostTensor* const> operands);

}  // namespace frit::impl::reference
