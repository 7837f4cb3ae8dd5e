// How one dot is to run: its register tile, where its factors come from, and its blocks.
#pragma once

#include <optional>

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// A way to run the dot of `stage` with vectors along one of `columns`: the cheapest for `rank` 0,
/// the next for 1, and so on up to the last. There may be none.
[[nodiscard]] std::optional<DotChoice> choose_dot(const CostModel& model, const StagePlan& stage,
                                                  tile::AxisSet columns, size_t rank);

/// Cuts `length` into equal parts of at most about `most`, and gives their length. If there are
/// several, it is rounded up to `multiple`.
[[nodiscard]] int64_t balanced(double length, double most, int64_t multiple);

}  // namespace frit::impl::simd
