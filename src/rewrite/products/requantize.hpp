// Cheaper forms of what runs between two quantised products. On a matrix unit, that takes as long
// as the products do. Each function gives what replaces a node, or nothing if it has another form.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::products {

/// A rounding of f32 that then gets a constant zero point, is clamped, and is cast to bytes. The
/// result is the same for every input.
[[nodiscard]] std::optional<ops::Value> round_to_bytes_by_addition(ops::Value cast);

/// A rounding of a quotient by a constant, as that of a product with the reciprocal. It may differ
/// where the quotient is within a last place of a tie. So it is only for dividends that the graph
/// does not fix to their last place.
[[nodiscard]] std::optional<ops::Value> round_product_by_reciprocal(ops::Value rounding);

/// The maximum of dequantised bytes with a positive scale, as in a max pool, taken among the
/// integers. The result is the same for every input.
[[nodiscard]] std::optional<ops::Value> take_maximum_of_integers(ops::Value maximum);

}  // namespace frit::impl::products
