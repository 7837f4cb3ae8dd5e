// Reductions across the threads of a block.
#pragma once

#include <span>

#include "lower/simt/emit/thread.hpp"
#include "lower/simt/plan/team.hpp"
#include "math/combiner.hpp"

namespace frit::impl::simt {

/// The number of the thread in its team.
[[nodiscard]] inline Expr own_member(Thread& thread, Team team) {
  return thread.digit(team.stride, team.size);
}

/// The number of its team in the block.
[[nodiscard]] inline Expr own_team(Thread& thread, Team team) {
  return thread.digit(team.stride == 1 ? team.size : 1, thread.threads() / team.size);
}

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
