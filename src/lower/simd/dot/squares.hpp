// The choice and the registers of `DotPlan::squares`. A vector of columns and two rows make two
// vectors of squares: one for the first two of each four columns, and one for the other two.
#pragma once

#include "kernel/lane_builder.hpp"
#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// Multiplies in squares, if the target can and the words of the depth come two by two.
void choose_squares(const CostModel& model, DotChoice& choice);

/// Adds two steps to the `squares` of a tile. Each of its `rows`, whose number is even, has both
/// words in a vector of two lanes. `first` and `second` have the tile's vectors at each step.
void add_to_squares(WordFactors factors, const lane::Values& rows, const lane::Values& first,
                    const lane::Values& second, lane::Values& squares);

/// The sums of a tile that is `vectors` wide, row by row.
[[nodiscard]] lane::Values rows_of_squares(const lane::Values& squares, int vectors);

}  // namespace frit::impl::simd
