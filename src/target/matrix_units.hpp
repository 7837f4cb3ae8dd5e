#pragma once

#include <vector>

#include "scalar/matrix.hpp"
#include "target/architecture.hpp"

namespace frit::impl {

/// The matrix instructions that `row` has, among those that Frit uses. For each pair of types it
/// lists the deepest first.
[[nodiscard]] std::vector<MatrixInstruction> matrix_instructions(const Architecture& row);

/// Those of a CPU.
[[nodiscard]] std::vector<DotInstruction> dot_instructions(const Architecture& row);

}  // namespace frit::impl
