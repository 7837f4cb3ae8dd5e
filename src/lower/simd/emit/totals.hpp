#pragma once

#include <optional>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/point.hpp"

namespace frit::impl::simd {

/// What the earlier blocks of a stream have added up to, in scratch memory.
struct Totals {
  Location sums;
  std::optional<Location> decay;  ///< What a softmax's new maximum scales them by.

  /// Adds a block's `part` to the sums at `point`.
  void add(const Point& point, int copy, lane::Value part) const {
    const lane::Value before = point.load(sums, copy, lane::Memory::Changing);
    if (!decay) return point.store(sums, copy, before + part);
    const lane::Value factor = point.load(*decay, copy, lane::Memory::Stable);
    point.store(sums, copy, mul_add(before, cast(factor, before.element()), part));
  }

  [[nodiscard]] Totals shifted(int axis, int64_t count) const {
    return {sums.shifted(axis, count),
            decay ? std::optional(decay->shifted(axis, count)) : std::nullopt};
  }
};

}  // namespace frit::impl::simd
