#pragma once

#include "fusion/plan.hpp"

namespace frit::impl::fusion {

/// Orders the axes of each temporary in memory to suit the contractions around it. That keeps a
/// network of convolutions channels-last inside, whatever its inputs and outputs are.
void choose_layouts(const Graph& graph, Plan& plan);

/// Dense strides, with the axes in ascending order of `rank_of`.
[[nodiscard]] Strides strides_by_rank(const Shape& shape,
                                      const std::function<int(size_t)>& rank_of);

}  // namespace frit::impl::fusion
