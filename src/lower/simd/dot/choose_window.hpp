// Dots whose factors share the axis of the vectors: depthwise convolutions of channels-last images.
#pragma once

#include <optional>
#include <vector>

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// The dot of `stage` as a `DotPlan::Window` along `column`, if its depth is short and static, and
/// the operand that is not `weight_side` has rows.
[[nodiscard]] std::optional<DotChoice> choose_window(const CostModel& model, const StagePlan& stage,
                                                     int weight_side, int column);

/// By axis: the coordinates that a task of such a dot takes.
[[nodiscard]] std::vector<int64_t> tile_of_windows(const CostModel& model, const DotChoice& choice);

/// The taps along the depth's `axis`, if the rows of one register tile share scalars along it.
[[nodiscard]] std::optional<DotPlan::Window> overlapping_window(const CostModel& model,
                                                                const DotChoice& choice, int axis);

/// Sets `DotPlan::shared_scalars` of a choice that is otherwise complete, if its windows overlap.
void choose_shared_scalars(const CostModel& model, DotChoice& choice);

}  // namespace frit::impl::simd
