// Cutting an axis into pieces in which conditions are decided and addresses are linear.
#pragma once

#include <span>
#include <vector>

#include "kernel/tile.hpp"

namespace frit::impl::simd {

/// Where along `axis` a condition of `values` changes, or one of their offsets wraps or is clamped.
/// The cuts are provably in order and inside the axis.
[[nodiscard]] std::vector<Expr> find_cuts(const tile::Kernel& kernel,
                                          std::span<const tile::ValueId> values, int axis);

/// What `roots` are computed from where `axis` is in `piece`.
[[nodiscard]] std::vector<tile::ValueId> needed_in(const tile::Kernel& kernel,
                                                   std::span<const tile::ValueId> roots, int axis,
                                                   const tile::Range& piece);

/// The ranges that `cuts` leave of an axis.
[[nodiscard]] std::vector<tile::Range> pieces_between(std::span<const Expr> cuts,
                                                      const Expr& extent);

[[nodiscard]] tile::Range longest_piece(std::span<const Expr> cuts, const Expr& extent);

/// `expr` with the index `axis` counted from the start of `piece`, and known to stay inside it.
[[nodiscard]] Expr relative_to(const Expr& expr, int axis, const tile::Range& piece);
/// An expression that equals `expr` wherever the index of `axis` is in `piece`.
[[nodiscard]] Expr simplified_in(const tile::Kernel& kernel, const Expr& expr, int axis,
                                 const tile::Range& piece);

}  // namespace frit::impl::simd
