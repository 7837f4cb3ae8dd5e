#pragma once

#include <cstdint>

#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// Sets `inst::Reduce::is_of_widened_f32`. It comes before a split, whose partial results are f64.
void note_widened_variances(tile::Kernel& kernel);

/// Turns the squared deviations of rows that stay in a cache of `cache_bytes` into plain sums,
/// which cost less than Welford's steps and merges.
void write_variance_as_sums(tile::Kernel& kernel, int64_t cache_bytes);

}  // namespace frit::impl::schedule
