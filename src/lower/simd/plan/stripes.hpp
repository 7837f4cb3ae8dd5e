// The stripes of a kernel that runs in a cascade.
#pragma once

#include <optional>

#include "lower/simd/plan/plan.hpp"
#include "runtime/stripes.hpp"

namespace frit::impl::simd {

/// By axis: the longest tile that keeps a stripe thin. It is infinite where the tile has no effect.
[[nodiscard]] std::vector<double> thin_tile(const CostModel& model);

/// The thinnest that the tile of `plan` allows. None if no buffer of the kernel rolls.
[[nodiscard]] std::optional<Stripes> stripes_of(const CostModel& model, const Plan& plan);

}  // namespace frit::impl::simd
