#pragma once

#include "lower/simd/emit/point.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

/// Reads the vector factor of a dot in register tiles. Each function gives a value for each vector
/// of a tile. With a `DotPlan::BlockScale`, the factor comes unscaled.
class VectorFactor {
 public:
  explicit VectorFactor(const StagePlan& stage) : stage_(stage), plan_(stage.dot.value()) {}

  [[nodiscard]] lane::Values at(Point& step) const;
  /// At `field` of the words that start at the coordinate `first` along the last axis of the depth.
  [[nodiscard]] lane::Values in_fields(const Point& line, lane::Value first, int field) const;
  [[nodiscard]] lane::Values scales(Point& line) const;

 private:
  [[nodiscard]] tile::ValueId unscaled() const;
  /// Asks for the streamed loads that vary along the last axis of the depth, or for the others.
  void prefetch(const Point& point, bool are_scales) const;

  const StagePlan& stage_;
  const DotPlan& plan_;
};

}  // namespace frit::impl::simd
