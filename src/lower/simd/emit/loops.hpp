// The loops of a stage.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lower/simd/emit/point.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Coordinates [begin, end) from the start of a range, in steps of `copies` vectors.
struct Strip {
  Expr begin;
  Expr end;
  int copies = 1;
  bool masked = false;
};

/// Builds the loops of one stage. A body maps the values that a loop carries to their next values.
class Loops {
 public:
  using Body = std::function<lane::Values(Point& point, const lane::Values& carried)>;
  /// Also gets the number of the step, from 0.
  using CountedBody =
      std::function<lane::Values(Point& point, const lane::Values& carried, lane::Value step)>;

  /// `values` are what the stage computes.
  Loops(const StagePlan& plan, std::vector<tile::ValueId> values)
      : plan_(plan), values_(std::move(values)) {}

  [[nodiscard]] std::span<const tile::ValueId> values() const { return values_; }

  /// A copy of `point` for each piece that the cuts leave of `axis`.
  [[nodiscard]] std::vector<Point> pieces(const Point& point, int axis) const;
  /// The strips that cover the range of `axis`. An axis that is not vectorised has one.
  [[nodiscard]] std::vector<Strip> strips(const Point& point, int axis) const;

  lane::Values over_strip(Point& point, int axis, const Strip& strip, const lane::Values& initial,
                          const CountedBody& body) const;
  /// Runs `body` with the range of `axis` narrowed to each block of `size` coordinates in turn.
  static lane::Values over_blocks(Point& point, int axis, int64_t size, const lane::Values& initial,
                                  const Body& body);
  /// A nest over all pieces and strips of `axes`, outermost first.
  lane::Values over_axes(Point& point, std::span<const int> axes, lane::Values carried,
                         const Body& body) const;
  /// The same, when nothing is carried.
  void for_each(Point& point, std::span<const int> axes,
                const std::function<void(Point&)>& body) const;

  /// `axes` in the order of their loops: as in memory, but with the vector axis innermost.
  [[nodiscard]] std::vector<int> in_order(tile::AxisSet axes) const;

 private:
  [[nodiscard]] Expr unaligned_head(const Point& point, int axis) const;
  void hoist_branching_values(Point& point) const;

  const StagePlan& plan_;
  std::vector<tile::ValueId> values_;
};

}  // namespace frit::impl::simd
