#pragma once

#include <cstdint>

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Turns the squared deviations of rows that stay in a cache of `cache_bytes` into two plain sums
/// in the type of their elements, which cost less than Welford's steps and merges in f64.
void sum_deviations_in_two_passes(tile::Kernel& kernel, int64_t cache_bytes);

}  // namespace frit::impl::schedule
