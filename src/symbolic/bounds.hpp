// Proofs about expressions. "False" always means "not proven". They take every divisor to be
// positive, and the extent of every index too.
#pragma once

#include <optional>

#include "symbolic/expr.hpp"

namespace frit::impl {

/// Bounds of `expr` over all values of its indices, as expressions of the sizes alone.
[[nodiscard]] std::optional<Expr> lower_bound(const Expr& expr);
[[nodiscard]] std::optional<Expr> upper_bound(const Expr& expr);

[[nodiscard]] bool provably_nonnegative(const Expr& expr);
[[nodiscard]] bool provably_le(const Expr& a, const Expr& b);
[[nodiscard]] bool provably_lt(const Expr& a, const Expr& b);
[[nodiscard]] bool provably_equal(const Expr& a, const Expr& b);

/// Whether `expr` holds a size symbol, apart from the extents of its indices.
[[nodiscard]] bool has_sizes(const Expr& expr);

/// The divisors in `expr` that might not be positive.
[[nodiscard]] std::vector<Expr> doubtful_divisors(const Expr& expr);

/// A number that divides every value of `expr`; 0 if `expr` is 0.
[[nodiscard]] int64_t known_divisor(const Expr& expr);

}  // namespace frit::impl
