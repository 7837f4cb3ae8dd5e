// Points of a kernel's domain, and how threads number them.
#pragma once

#include <vector>

#include "kernel/tile.hpp"
#include "lower/simt/emit/indices.hpp"

namespace frit::impl::simt {

/// A point always lies in the domain, so that all that is computed there may be loaded. A thread
/// that is past the end gets another thread's point, with `conditions` that fail.
struct Point {
  std::vector<Expr> coordinates;  ///< By axis.
  Conditions conditions;
};

using Points = std::vector<Point>;

/// The points along some axes, numbered in row-major order.
class Space {
 public:
  /// `axes` go from the slowest to the fastest.
  Space(const tile::Kernel& kernel, const std::vector<int>& axes);

  [[nodiscard]] Expr size() const;
  /// The greatest width whose multiples the fastest axis ends and starts at.
  [[nodiscard]] int alignment() const;
  /// One or two spaces that make up this one. The first has at least the alignment `width`, and the
  /// second holds the ends of the fastest axis that this leaves over.
  [[nodiscard]] std::vector<Space> strips(int width) const;

  /// `base`, moved to the point with the number `position`, which is not negative.
  [[nodiscard]] Point at(Indices& indices, Point base, const Expr& position) const;

 private:
  /// `length` coordinates from `begin` on, as far as they lie below `limit`.
  struct Side {
    int axis = 0;
    Expr begin;  ///< It may depend on parallel axes.
    Expr length;
    Expr limit;
    Conditions conditions;  ///< On the kernel's indices.
  };

  static void place(Indices& indices, const Side& side, const Expr& group, int width, Point& point);

  std::vector<Side> sides_;
};

/// `base` at each of the positions `first`, `first + 1`, and so on.
void append_run(Indices& indices, const Space& space, const Point& base, const Expr& first,
                int count, Points& points);

}  // namespace frit::impl::simt
