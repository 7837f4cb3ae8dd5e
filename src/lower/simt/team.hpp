// Reductions across the threads of a block.
#pragma once

#include <span>

#include "lower/simt/thread.hpp"
#include "math/combiner.hpp"

namespace frit::impl::simt {

inline constexpr int kUsualThreads = 256;
/// A larger block leaves a thread too few registers to hold its part of a row.
inline constexpr int kMostTeamSize = 512;
/// So many threads with neighbouring wide accesses fill a line of the cache.
inline constexpr int kThreadsPerLine = 8;

/// `size` threads that lie `stride` apart. Both are powers of two, and such teams fill the block.
struct Team {
  int size = 1;
  int stride = 1;

  /// The number of the thread in its team.
  [[nodiscard]] Expr own_member(Thread& thread) const { return thread.digit(stride, size); }
  /// The number of its team in the block. A stride is 1, or else the number of teams.
  [[nodiscard]] Expr own_team(Thread& thread) const {
    return thread.digit(stride == 1 ? size : 1, thread.threads() / size);
  }
};

/// What one thread has reduced so far.
struct Partial {
  math::Combiner combiner;
  lane::Values state;
};

/// Merges the states of the lanes whose numbers differ only in the bits of `lane_mask`.
void reduce_across_lanes(Thread& thread, int lane_mask, Partial& partial);

/// Gives each member of a team the same merged states. All the threads of a block take part.
void reduce_across(Thread& thread, Team team, std::span<Partial> partials);

struct Scanned {
  lane::Value earlier;  ///< The merged values of the members before this one.
  lane::Value total;
};

/// All the threads of a block take part, and they may do so in a loop.
[[nodiscard]] Scanned scan_across(Thread& thread, Team team, const math::Combiner& combiner,
                                  lane::Value value);

}  // namespace frit::impl::simt
