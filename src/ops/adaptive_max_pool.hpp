#pragma once

#include "ops/pooling.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

/// The maxima of the windows of `adaptive_avg_pool`, and their positions as `max_pool` gives them.
[[nodiscard]] Maxima adaptive_max_pool(Value x, const Shape& result);

}  // namespace frit::impl::ops
