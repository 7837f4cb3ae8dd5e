#pragma once

#include <optional>

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// A plan with a `RowScatter`, if the kernel is a scatter whose indices name contiguous rows.
[[nodiscard]] std::optional<Plan> plan_row_scatter(const CostModel& model);

}  // namespace frit::impl::simd
