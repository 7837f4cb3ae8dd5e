// Ops that only rearrange elements.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// result[i] = x[map(i)], where `map` is over `identity_index(shape)` and stays inside `x`.
[[nodiscard]] Value view(Value x, const Shape& shape, Index map);

/// Where `index` reads an axis of `size` that is broadcast to `target`. The axis is stretched if
/// its size is the constant 1, cannot be more than 1, is 1 in the graph's example, or turns out to
/// be 1 where one of the two is computed. Else the two must be equal.
[[nodiscard]] Expr broadcast_coordinate(Graph& graph, const Expr& size, const Expr& target,
                                        const Expr& index);
/// The size that both broadcast to.
[[nodiscard]] Expr broadcast_size(Graph& graph, const Expr& a, const Expr& b);
/// The shape that all of `values` broadcast to.
[[nodiscard]] Shape broadcast_shape(std::span<const Value> values);
[[nodiscard]] Value broadcast(Value x, const Shape& shape);
/// Broadcasts `x` so that its first axis becomes `first_axis` of `shape`.
[[nodiscard]] Value broadcast_from(Value x, const Shape& shape, int first_axis);

/// One size may be -1, which stands for whatever is left.
[[nodiscard]] Value reshape(Value x, Shape shape);
/// All the elements as a vector, in row-major order.
[[nodiscard]] Value flattened(Value x);
[[nodiscard]] Value permute(Value x, const Axes& axes);
/// `x` with its axis `from` at the position `to`, and the others in their order.
[[nodiscard]] Value move_axis(Value x, int64_t from, int64_t to);
[[nodiscard]] Value swap_axes(Value x, int64_t first, int64_t second);
[[nodiscard]] Value squeeze(Value x, const Axes& axes);
/// `axes` are positions in the result.
[[nodiscard]] Value unsqueeze(Value x, const Axes& axes);
[[nodiscard]] Value flip(Value x, const Axes& axes);
[[nodiscard]] Value roll(Value x, int64_t axis, const Expr& shift);
[[nodiscard]] Value tile(Value x, const Shape& repeats);
/// Removes both axes, and appends the diagonal that lies `offset` above the main one.
[[nodiscard]] Value diagonal(Value x, int64_t row_axis, int64_t column_axis, const Expr& offset);
/// `axis` becomes the windows, and a new last axis runs through each.
[[nodiscard]] Value windows(Value x, int64_t axis, const Expr& size, const Expr& step,
                            const Expr& dilation);
/// Reads the elements of `x`, in row-major order, as if they were memory.
[[nodiscard]] Value as_strided(Value x, const Shape& shape, const Strides& strides,
                               const Expr& offset);

}  // namespace frit::impl::ops
