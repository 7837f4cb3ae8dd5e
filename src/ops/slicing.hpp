// Ops that take tensors apart, surround them and join them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// Python's `start:stop:step` along `axis`: negative bounds count from the end, and all are
/// clamped.
struct Slice {
  int64_t axis = 0;
  std::optional<Expr> start;
  std::optional<Expr> stop;
  Expr step = 1;
};

/// `index`, or `size + index` if that is negative.
[[nodiscard]] Expr count_from_end(const Expr& index, const Expr& size);

[[nodiscard]] Value slice(Value x, const Slice& range);
/// `base` with `values`, which are broadcast, in place of that slice.
[[nodiscard]] Value set_slice(Value base, Value values, const Slice& range);
/// The elements at `index` along `axis`, which is removed. A negative index counts from the end.
[[nodiscard]] Value pick(Value x, int64_t axis, const Expr& index);
[[nodiscard]] Value set_pick(Value base, Value values, int64_t axis, const Expr& index);

[[nodiscard]] Value concat(std::span<const Value> pieces, int64_t axis);
[[nodiscard]] std::vector<Value> split(Value x, int64_t axis, const Shape& sizes);

enum class PadMode : uint8_t { Constant, Edge, Reflect, Wrap };

/// Adds `before[d]` and `after[d]` elements to each axis `d`. Negative amounts remove elements.
[[nodiscard]] Value pad(Value x, const Shape& before, const Shape& after, PadMode mode,
                        Scalar fill);
/// The same along one axis, with zeros unless there is a `fill`.
[[nodiscard]] Value pad_axis(Value x, int64_t axis, const Expr& before, const Expr& after,
                             std::optional<Scalar> fill = std::nullopt);
/// The gradient of `pad` by its operand. Each element gathers from the places that repeat it. To
/// reflect or wrap, an amount may repeat each element at most once.
[[nodiscard]] Value pad_gradient(Value gradient, const Shape& before, const Shape& after,
                                 PadMode mode);

/// Zeroes what lies above, or below, the diagonal `offset` of the last two axes.
[[nodiscard]] Value tril(Value x, const Expr& offset);
[[nodiscard]] Value triu(Value x, const Expr& offset);

}  // namespace frit::impl::ops
