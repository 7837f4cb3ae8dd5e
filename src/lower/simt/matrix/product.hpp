// The choice of a unit for a dot, and of the types that its factors are kept in.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "lower/simt/matrix/unit.hpp"
#include "lower/simt/plan/problem.hpp"
#include "math/features.hpp"

namespace frit::impl::simt {

/// A factor is `value`, converted to `type`.
struct Factor {
  tile::ValueId value = 0;
  DType type = DType::F32;
  bool rounds_to_tf32 = false;

  [[nodiscard]] lane::Value convert(lane::Value element, math::Features features) const;
  bool operator==(const Factor&) const = default;
};

struct Product {
  tile::ValueId dot = 0;
  std::array<Factor, 2> factors;  ///< The left one varies along the rows.
  Unit unit;
};

struct ProductRequest {
  tile::ValueId dot = 0;
  std::array<tile::ValueId, 2> operands{};
};

/// A product for each request, on matrix units as far as they give what the math mode asks for.
/// All of them lay out their sums alike.
[[nodiscard]] std::vector<Product> choose_products(const Problem& problem,
                                                   std::span<const ProductRequest> requests);

}  // namespace frit::impl::simt
