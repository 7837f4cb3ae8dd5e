#pragma once

#include <vector>

#include "lower/common/lowered.hpp"
#include "schedule/build_kernel.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// For each buffer of `bound`, a kernel of `group`. What the target's lowering ignores is left at
/// its default, so that it keeps no equal kernels apart.
[[nodiscard]] std::vector<BufferTraits> buffer_traits(const Graph& graph, const fusion::Plan& plan,
                                                      const fusion::Group& group,
                                                      const schedule::BoundKernel& bound,
                                                      const Target& target);

}  // namespace frit::impl
