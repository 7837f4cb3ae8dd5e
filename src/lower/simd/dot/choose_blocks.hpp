#pragma once

#include "lower/simd/dot/choice.hpp"

namespace frit::impl::simd {

/// A panel of one block stays in the cache for all the strips. Inner axes are taken whole while
/// they fit, the next is cut, and the rest run one coordinate at a time.
void choose_depth_blocks(const CostModel& model, DotChoice& choice);

/// Cuts `length` into equal parts of at most about `most`, and gives their length. If there are
/// several, it is rounded up to `multiple`.
[[nodiscard]] int64_t balanced(double length, double most, int64_t multiple);

}  // namespace frit::impl::simd
