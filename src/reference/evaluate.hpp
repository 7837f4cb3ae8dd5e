// What a graph means, computed plainly and slowly. It shares no code with the compiler's passes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "reference/host_tensor.hpp"

namespace frit::impl::reference {

/// The graph's outputs, updates included, for the values of its sizes by slot. Strides play no
/// part, nor do the values given for computed sizes. Sizes or inputs that do not fit the graph, and
/// an index out of range, are an `Error`.
[[nodiscard]] std::vector<HostTensor> evaluate(const Graph& graph, std::span<const int64_t> sizes,
                                               std::span<const HostTensor> inputs);

/// The values of a shape or of strides.
[[nodiscard]] std::vector<int64_t> evaluate_all(std::span<const Expr> exprs,
                                                std::span<const int64_t> sizes);

}  // namespace frit::impl::reference
