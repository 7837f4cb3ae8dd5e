// Moving values between lanes.
#pragma once

#include <functional>
#include <optional>

#include "kernel/lane_builder.hpp"

namespace frit::impl::simd {

[[nodiscard]] lane::Value reversed(lane::Value vector);
/// Each lane moves up by `distance`, and the lowest are taken from `fill`.
[[nodiscard]] lane::Value shifted_up(lane::Value vector, lane::Value fill, int distance);

/// Every `stride`-th element from `first` on, read with whole vectors. Nothing beyond the last
/// wanted element is touched, and with a `mask`, nothing but the elements of its lanes.
[[nodiscard]] lane::Value load_strided(lane::Address first, int lanes, int64_t stride,
                                       lane::Memory memory, std::optional<lane::Value> mask);

/// One field of the records that `vectors` hold, which have as many fields as there are vectors.
[[nodiscard]] lane::Value field_of(const lane::Values& vectors, int field);
/// The inverse: the vectors that hold the records with these `fields`.
[[nodiscard]] lane::Values interleave(const lane::Values& fields);
/// The mask of one of those vectors, given the mask of the records.
[[nodiscard]] lane::Value mask_of_part(lane::Value mask, int fields, int part);

/// Transposes the square whose rows are `rows`. Their number is a power of two.
[[nodiscard]] lane::Values transposed(lane::Values rows);

/// Merges the lanes of a tuple of vectors by halves, down to a tuple of scalars. A scalar in
/// `tuple` stands for all the lanes.
using MergeTuples = std::function<lane::Values(const lane::Values&, const lane::Values&)>;
[[nodiscard]] lane::Values fold_lanes(lane::Values tuple, int lanes, const MergeTuples& merge);

}  // namespace frit::impl::simd
