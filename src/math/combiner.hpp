// Reductions in lane instructions, for every device. A lowering decides the order of the steps.
#pragma once

#include "kernel/lane_builder.hpp"
#include "math/features.hpp"
#include "scalar/reduction.hpp"

namespace frit::impl::math {

/// The state of a reduction is one value; or (best, position); or (count, mean, deviations).
class Combiner {
 public:
  using State = lane::Values;

  /// `position` is the integer type that positions are counted in.
  Combiner(lane::Builder& builder, Reduction reduction, DType element, DType position,
           Features features)
      : builder_(&builder),
        reduction_(reduction),
        element_(element),
        position_(position),
        features_(features) {}

  [[nodiscard]] int state_size() const;
  /// Whether rounding errors pile up in a long run, so that it should be cut into blocks.
  [[nodiscard]] bool drifts() const { return is_sum(reduction_) && is_float(element_); }
  /// Whether the order of `merge`'s operands changes no bit, but for the payload of a NaN.
  [[nodiscard]] bool commutes() const;

  [[nodiscard]] State identity() const;
  [[nodiscard]] State single(lane::Value element, lane::Value position) const;
  /// Adds element number `ordinal`, counted from 1 since `identity`, to `state`.
  [[nodiscard]] State accumulate(const State& state, lane::Value element, lane::Value position,
                                 lane::Value ordinal) const;
  [[nodiscard]] State merge(const State& a, const State& b) const;
  /// The state in the type that blocks are added up in.
  [[nodiscard]] State widen(const State& state) const;
  [[nodiscard]] lane::Value finish(const State& state) const;

 private:
  [[nodiscard]] State merge_positions(const State& a, const State& b) const;
  [[nodiscard]] lane::Value number(DType type, int64_t value) const;

  lane::Builder* builder_;
  Reduction reduction_;
  DType element_;
  DType position_;
  Features features_;
};

}  // namespace frit::impl::math
