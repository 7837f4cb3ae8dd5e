#pragma once

#include "lower/simd/dot/vector_factor.hpp"
#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// The innermost loop of a register tile, along the last axis of the depth, and the copies that it
/// reads. A tile has `height` rows, and a sum for each vector of each.
class TileSteps {
 public:
  TileSteps(Task& task, const StagePlan& stage);

  /// Makes the copies of the scalar factor.
  void start_block();
  /// Makes those of the vector factor.
  void start_panel();
  /// Adds the products in the range of `line` to `sums`.
  [[nodiscard]] lane::Values run(Point& line, const Loops& loops, int height,
                                 const lane::Values& sums) const;

 private:
  [[nodiscard]] int depth_axis() const { return stage_.stepped_axes().last(); }

  lane::Values run_steps(Point& line, const Loops& loops, int height, lane::Values sums) const;
  // For the members of `DotPlan` with these names. An odd strip of squares repeats its last row.
  lane::Values run_fields(Point& line, int height, const lane::Values& initial) const;
  lane::Values run_pairs(Point& line, int height, const lane::Values& initial) const;
  lane::Values run_squares(Point& line, int height, const lane::Values& initial) const;

  void add_products(Point& step, int height, lane::Values& sums) const;
  void add_products(Point& step, const lane::Values& vectors, int height, lane::Values& sums) const;
  void add_all_taps(const Point& step, int height, lane::Values& sums) const;
  void add_to_row(lane::Value scalar, const lane::Values& vectors, int row,
                  lane::Values& sums) const;
  [[nodiscard]] Location place_of_scalars(const Point& step) const;
  [[nodiscard]] lane::Value scalar_factor(Point& step, int row) const;
  [[nodiscard]] Expr below(const Expr& offset, int rows) const;

  /// The first panel of a block would wait for each strip's rows to come from further away.
  void prefetch_rows(const Point& chunk) const;
  void prefetch_next_block(const Point& step) const;

  Task& task_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  Context& context_;
  lane::Builder& builder_;
  const tile::Instruction& dot_;
  VectorFactor weights_;
  Location scalar_pairs_;
  Location vector_pairs_;
};

}  // namespace frit::impl::simd
