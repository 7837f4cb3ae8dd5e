// The parts of a plan that are about the caches. They follow the choice of vectors and tiles.
#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Keeps a value that two stages share, if computing it again costs more than reading it back.
void choose_keeps(const CostModel& model, Plan& plan);

/// Prefetches the inputs that are too large for the caches. With several stages, the busiest one
/// fetches the next tile, so that memory is not idle while it computes.
void choose_prefetches(const CostModel& model, Plan& plan);

/// Lets the stores pass the cache by, if they are too large to be read back from it.
void choose_streaming(const CostModel& model, Plan& plan);

}  // namespace frit::impl::simd
