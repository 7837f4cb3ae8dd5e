#include "rewrite/check_frozen_inputs.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {

void check_frozen_inputs(const Graph& graph, std::span<const int> positions) {
  for (const int position : positions) {
    const GraphInput& input = graph.inputs()[position];
    require(std::ranges::none_of(graph[input.node].type.shape, has_sizes) &&
                std::ranges::none_of(input.strides, has_sizes),
            Status::InvalidShape,
            "input '{}' cannot be frozen: its shape {} and strides {} are not both static",
            input.name, graph[input.node].type.shape, input.strides);
    require(std::ranges::count(graph.outputs(), position, &GraphOutput::reuses) == 0,
            Status::InvalidGraph, "input '{}' cannot be frozen: an output is written into it",
            input.name);
  }
}

}  // namespace frit::impl
