#pragma once

#include <vector>

#include "compiler/compile.hpp"

namespace frit::impl::testing {

/// A target for each CPU's set of dot instructions. Where this machine lacks the instructions, they
/// are emulated. Tile registers are not, so only a machine that has them gets their row. The caches
/// are so small that loops are cut into blocks.
[[nodiscard]] std::vector<CompileOptions> with_each_matrix_unit(const std::vector<int>& frozen = {},
                                                                MathModes modes = {});

}  // namespace frit::impl::testing
