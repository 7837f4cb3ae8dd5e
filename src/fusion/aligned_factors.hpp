#pragma once

#include "fusion/plan.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

/// The windows of a convolution start at any pixel, so only a run of channels is sure to be
/// aligned. For a target that loads factors in aligned pieces, this puts such an axis innermost in
/// the tensors that a large convolution reads. A temporary is written that way. Any other tensor
/// gets a copy, which for frozen weights is made only once.
void align_factors(const Graph& graph, const Tuning& tuning, Plan& plan);

}  // namespace frit::impl::fusion
