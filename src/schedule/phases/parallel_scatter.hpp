#pragma once

#include <vector>

#include "scalar/modes.hpp"
#include "schedule/build_kernel.hpp"
#include "target/target.hpp"

namespace frit::impl::schedule {

/// For a GPU, kernels that apply the updates of a scatter all at once: with atomic instructions, or
/// after finding the last update of each element. That changes no result but the order in which
/// floats are added or multiplied, and with deterministic `modes` not even that. Gives `whole`
/// itself if it is no such scatter, or has only a few updates.
[[nodiscard]] std::vector<BoundKernel> parallelize_scatter(BoundKernel whole, const Target& target,
                                                           const MathModes& modes,
                                                           const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
