// Values that are the same all along a row, however a graph broadcasts them.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::attention {

/// The slot of the index that runs along a row. No tensor has so many axes.
inline constexpr int kAlongRow = kMaxRank;

/// The coordinates in `shape` of row `identity_index(rows)`, where `rows` is `shape` without
/// `axis`.
[[nodiscard]] Index row_index(const Shape& shape, int axis);

/// Whether the elements of node `id` at `index` do not change along the row.
[[nodiscard]] bool is_uniform(const Graph& graph, NodeId id, const Index& index);

/// Those elements of a uniform `x`, one for each of `rows`.
[[nodiscard]] ops::Value per_row(ops::Value x, const Index& index, const Shape& rows);

/// Whether `node` casts between floats that have arithmetic, which changes only the precision.
[[nodiscard]] bool is_float_cast(const Graph& graph, const Node& node);

}  // namespace frit::impl::attention
