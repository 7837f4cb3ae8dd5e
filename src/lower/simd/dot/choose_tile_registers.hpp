#pragma once

#include <optional>

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// The dot of `stage` in tile registers, if the target has an instruction for its factors and its
/// depth is static. The operand `vector_side` varies along `column`.
[[nodiscard]] std::optional<DotChoice> choose_tile_registers(const CostModel& model,
                                                             const StagePlan& stage,
                                                             int vector_side, int column);

}  // namespace frit::impl::simd
