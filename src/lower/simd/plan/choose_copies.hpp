// The parts of a plan that compute values ahead, into scratch memory.
#pragma once

#include <optional>

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

struct PricedCopy {
  Copy copy;
  double cost = 0;  ///< For each element.
};

/// `copy` with its unrolling, if its loop along `from` is `length` long. Nothing if its value is
/// too costly to transpose.
[[nodiscard]] std::optional<PricedCopy> priced(const CostModel& model, Copy copy, double length);

/// The cheapest way to compute `value` along one of `axes`, so that it ends up contiguous along
/// `to`, or along any. There is none if it varies along none of them.
[[nodiscard]] std::optional<PricedCopy> cheapest_copy(const CostModel& model, tile::ValueId value,
                                                      tile::AxisSet axes, std::optional<int> to);

/// Turns `value`, which lies contiguous along `from`, to lie along `to`.
[[nodiscard]] Copy transposing_copy(const CostModel& model, tile::ValueId value, int from, int to);

/// Transposes the results of dots for the stages that read them across, and computes ahead what a
/// task would otherwise compute many times, or for one row at a time. This follows the choice of
/// the tile.
void choose_copies(const CostModel& model, Plan& plan);

}  // namespace frit::impl::simd
