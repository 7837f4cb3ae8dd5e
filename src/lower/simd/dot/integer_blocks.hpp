#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// What a register tile adds to its loops if its dot `scales_blocks`. The operand `b` is the vector
/// factor. Each list has a value for each vector of each of the tile's `height` rows.
class IntegerBlocks {
 public:
  /// Makes what all the strips of the current panel share.
  IntegerBlocks(Task& task, const StagePlan& stage);

  /// What the integer sums of the block at `line` start from, which takes off the zero point.
  [[nodiscard]] lane::Values first_sums(const Point& line, int height) const;
  [[nodiscard]] lane::Values add_scaled(const Point& line, int height, const lane::Values& sums,
                                        lane::Values totals) const;

 private:
  [[nodiscard]] Location sum_blocks(Task& task) const;
  [[nodiscard]] Point at_row(const Point& line, int row) const;

  const StagePlan& stage_;
  const tile::Instruction& dot_;
  std::optional<Location> block_sums_;  ///< Of the vector factor, if there is a zero point.
};

}  // namespace frit::impl::simd
