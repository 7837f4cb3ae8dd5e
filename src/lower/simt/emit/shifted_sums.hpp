// The variance of f32 elements, with f64 only once for each step of a thread. Many GPUs take 32 or
// 64 times as long for an f64 as for an f32.
#pragma once

#include "kernel/lane_builder.hpp"
#include "scalar/reduction.hpp"

namespace frit::impl::simt {

/// The count, the sum and the sum of squares of the distances of some elements from an origin,
/// which is one of the row's elements. All are f64, whose spare digits make up for what cancels.
struct ShiftedSums {
  lane::Value count;
  lane::Value origin;
  lane::Value sum;
  lane::Value squares;

  [[nodiscard]] static ShiftedSums empty(lane::Builder& builder);
  [[nodiscard]] static ShiftedSums from(const lane::Values& parts);
  [[nodiscard]] lane::Values parts() const { return {count, origin, sum, squares}; }

  /// Takes in those of the few `elements` that `counts` says to. The others are of the row too.
  void add(const lane::Values& elements, const lane::Values& counts);
  /// The same as the state of a `math::Combiner`, for a sum or for squared deviations.
  [[nodiscard]] lane::Values as_state(Reduction reduction) const;
};

}  // namespace frit::impl::simt
