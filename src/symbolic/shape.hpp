// Shapes, strides and coordinates, in the index algebra.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbolic/expr.hpp"

namespace frit::impl {

using Shape = std::vector<Expr>;
using Strides = std::vector<Expr>;  ///< In elements.
using Index = std::vector<Expr>;    ///< One coordinate per axis.

[[nodiscard]] Expr element_count(std::span<const Expr> shape);
[[nodiscard]] Strides contiguous_strides(std::span<const Expr> shape);

/// (i0, i1, ...), each ranging over its size in `shape`.
[[nodiscard]] Index identity_index(std::span<const Expr> shape);
/// `map` with index `k` replaced by `index[k]`.
[[nodiscard]] Index compose(std::span<const Expr> map, std::span<const Expr> index);

[[nodiscard]] Expr offset_of(std::span<const Expr> index, std::span<const Expr> strides);
/// The row-major position of `index` in `shape`, and its inverse.
[[nodiscard]] Expr flatten(std::span<const Expr> index, std::span<const Expr> shape);
[[nodiscard]] Index unflatten(const Expr& position, std::span<const Expr> shape);

/// As in "[n, 768]".
[[nodiscard]] std::string to_string(const Shape& shape);

}  // namespace frit::impl
