// The outer loops of a dot, which are the same for vector registers and for tile registers.
#pragma once

#include <functional>

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

class DotLoops {
 public:
  DotLoops(Task& task, const StagePlan& stage);

  /// The task's axes that share a panel.
  [[nodiscard]] tile::AxisSet rows() const { return rows_; }
  /// Its other axes, apart from the columns.
  [[nodiscard]] tile::AxisSet batch() const { return batch_; }

  /// Runs `body` for each point of the batch and each block of the depth.
  void over_blocks(const std::function<void()>& body) const;
  /// Inside a block, runs `body` for each panel of columns.
  void over_panels(const std::function<void()>& body) const;
  /// Whether earlier blocks have left sums for the block at `point`.
  [[nodiscard]] lane::Value follows_a_block(const Point& point) const;

  /// Inside a panel: the byte of the packed factor at which the next one starts, or 0 if the plan
  /// prefetches none.
  [[nodiscard]] lane::Value next_panel() const;
  /// Asks the cache for the next few lines from `byte` on, and gives the byte after them.
  [[nodiscard]] lane::Value prefetch_panel(lane::Value byte) const;
  /// For `DotPlan::runs_epilogue`. `sums` are those of the tile at `corner`, row by row.
  void run_epilogue(Point corner, std::span<const lane::Value> sums) const;
  /// The heights of the strips that cover any task's range of the axis `number`, tallest first.
  /// Each of its coordinates stands for `rows_each` rows.
  [[nodiscard]] std::vector<int> strip_heights(int number, int64_t rows_each = 1) const;

 private:
  void over_blocks(std::span<const DotPlan::Block> blocks, const std::function<void()>& body) const;

  Task& task_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  int column_;
  Point outside_;  ///< Outside all of the stage's loops.
  tile::AxisSet rows_;
  tile::AxisSet batch_;
};

}  // namespace frit::impl::simd
