// Copies that run along several axes in one loop: see `Copy::Join`.
#pragma once

#include <optional>

#include "lower/simd/plan/choose_copies.hpp"

namespace frit::impl::simd {

/// Two numbers with no common divisor, of which the first is not negative.
struct Proportion {
  int64_t first = 1;
  int64_t second = 0;
};

/// Whether the addresses and the conditions of `value` show all that it varies with.
[[nodiscard]] bool can_join_axes_of(const CostModel& model, tile::ValueId value);

/// How `value` moves with each of two axes, if all of its addresses and conditions move in one
/// proportion.
[[nodiscard]] std::optional<Proportion> find_proportion(const CostModel& model, tile::ValueId value,
                                                        int first_axis, int second_axis);

/// Joins each of the `places` to the axis among `taps` along which its windows overlap. Gives about
/// the share of the elements that is left to copy.
double join_windows(const CostModel& model, tile::AxisSet places, tile::AxisSet taps, Copy& copy);

/// A transposing copy from several of the short axes in `depth`, which follow each other in memory,
/// as the window and the channels of a convolution's weights do.
[[nodiscard]] std::optional<PricedCopy> copy_from_joined_axes(const CostModel& model,
                                                              tile::ValueId value,
                                                              tile::AxisSet depth, int to);

}  // namespace frit::impl::simd
