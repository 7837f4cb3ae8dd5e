// How one dot is to run: its register tile, where its factors come from, and its blocks.
#pragma once

#include <optional>

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// A way to run the dot of `stage` with vectors along one of `columns`: the cheapest for `rank` 0,
/// the next for 1, and so on up to the last. There may be none.
[[nodiscard]] std::optional<DotChoice> choose_dot(const CostModel& model, const StagePlan& stage,
                                                  tile::AxisSet columns, size_t rank);

}  // namespace frit::impl::simd
