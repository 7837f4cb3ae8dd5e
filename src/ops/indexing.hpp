// Ops that read and write at indices which are data. An index out of range fails the run.
#pragma once

#include <optional>
#include <span>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// What a negative index means.
enum class Negative : uint8_t { Error, FromEnd };

/// The result has the shape of `index`, which gives the coordinate along `axis`.
[[nodiscard]] Value gather(Value x, Value index, int64_t axis, Negative negative);
/// `base` with `updates` written where that gather reads, in row-major order.
[[nodiscard]] Value scatter(Value base, Value updates, Value index, int64_t axis, Negative negative,
                            std::optional<Op> combine);

/// NumPy's advanced indexing, with `indices[k]` along `axes[k]`. The indices broadcast together.
/// Their shape takes the place of those axes if they are adjacent, and comes first if not.
[[nodiscard]] Value index(Value x, std::span<const Value> indices, const Axes& axes,
                          Negative negative);
/// That indexing along one axis.
[[nodiscard]] Value slices_at(Value x, Value positions, int64_t axis = 0,
                              Negative negative = Negative::Error);
/// `base` with `values`, which are broadcast, written where `index` reads.
[[nodiscard]] Value set_index(Value base, Value values, std::span<const Value> indices,
                              const Axes& axes, Negative negative, std::optional<Op> combine);

}  // namespace frit::impl::ops
