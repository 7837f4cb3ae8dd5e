#pragma once

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// For a dot that dequantises its packed weights in registers, because it has too few rows for a
/// copy: chooses its `fields` and its `block_scale`, where they apply.
void choose_unpacking(const CostModel& model, DotChoice& choice);

}  // namespace frit::impl::simd
