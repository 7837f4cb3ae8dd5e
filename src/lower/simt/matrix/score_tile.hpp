// What a thread computes from its scores in one step of an attention: masks, and weights.
#pragma once

#include <set>
#include <span>

#include "lower/simt/matrix/attention_plan.hpp"
#include "lower/simt/matrix/shared_tile.hpp"

namespace frit::impl::simt {

/// Most tiles lie well inside a causal mask or a window, and before the last key. So a mask is
/// applied in a branch, which only the threads on its edge take.
class ScoreTile {
 public:
  /// The thread has the `points` of a tile, at these `cells`.
  ScoreTile(Thread& thread, const AttentionPlan& plan, std::span<const Cell> cells, Points points);

  /// The value `id` at the points, and `otherwise` past the last key.
  [[nodiscard]] lane::Values up_to_last_key(tile::ValueId id, Scalar otherwise);

 private:
  [[nodiscard]] bool is_mask_with_straight_edges(tile::ValueId id) const;
  void apply_mask(tile::ValueId id);
  void note_estimable(tile::ValueId id);
  void estimate_exponential(tile::ValueId id);

  Thread& thread_;
  const tile::Kernel& kernel_;
  const AttentionPlan& plan_;
  Points points_;
  Points ends_;  ///< Those with each row's first and last key.
  /// The exponentials that only scale weights which are rounded to a few bits. They need no more
  /// than the device's own estimate.
  std::set<tile::ValueId> estimable_;
  std::set<tile::ValueId> visited_;
};

}  // namespace frit::impl::simt
