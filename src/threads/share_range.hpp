// Shares numbered parts of some work among the members of a team.
#pragma once

#include <cstdint>
#include <functional>

#include "threads/team.hpp"

namespace frit::impl {

/// Performs the parts [first, end), and does not throw.
using Batch = std::function<void(int worker, int64_t first, int64_t end)>;

struct SharedRange {
  int64_t parts = 0;
  int workers = 1;
  double nanoseconds = 0;  ///< Roughly, for one worker to perform all the parts.
};

/// Each worker starts on a contiguous share of the parts, which is the same from one call to the
/// next, and then takes what is left of the others'. `team` may be null for one worker.
void share_range(Team* team, const SharedRange& range, const Batch& batch);

}  // namespace frit::impl
