// Moving values between lanes.
#pragma once

#include <functional>
#include <optional>

#include "kernel/lane_builder.hpp"

namespace frit::impl::simd {

[[nodiscard]] lane::Value reversed(lane::Value vector);

/// Every `stride`-th element from `first` on, read with whole vectors. Nothing beyond the last
/// wanted element is touched, and with a `mask`, nothing but the elements of its lanes.
[[nodiscard]] lane::Value load_strided(lane::Address first, int lanes, int64_t stride,
                                       lane::Memory memory, std::optional<lane::Value> mask);

/// Transposes the square whose rows are `rows`. Their number is a power of two.
[[nodiscard]] lane::Values transposed(lane::Values rows);

/// Merges the lanes of a tuple of vectors by halves, down to a tuple of scalars. A scalar in
/// `tuple` stands for all the lanes.
using MergeTuples = std::function<lane::Values(const lane::Values&, const lane::Values&)>;
[[nodiscard]] lane::Values fold_lanes(lane::Values tuple, int lanes, const MergeTuples& merge);

}  // namespace frit::impl::simd
