#include "rewrite/products/sliding_view.hpp"

#include <cmath>

#include "ops/sliding.hpp"
#include "rewrite/products/viewed.hpp"

namespace frit::impl::products {
namespace {

/// The positive number of steps along `place` that one step along `tap` equals, in all of `exprs`.
std::optional<int64_t> dilation_of(std::span<const Expr> exprs, int place, int tap) {
  constexpr double kLargest = 1 << 20;
  std::optional<int64_t> dilation;
  for (const Expr& expr : exprs) {
    const std::optional<Expr> step = coefficient_of(expr, place);
    const std::optional<Expr> reach = coefficient_of(expr, tap);
    if (!step || !reach || step->has_indices()) return std::nullopt;
    if (*step == 0 && *reach == 0) continue;
    const double ratio = estimate(*reach) / estimate(*step);
    if (!dilation && ratio >= 1 && ratio <= kLargest) dilation = std::llround(ratio);
    if (!dilation || *reach != *step * *dilation) return std::nullopt;
  }
  return dilation.value_or(1);
}

}  // namespace

std::optional<SlidingView> as_sliding_view(const prim::Contract& contract, ops::Value left,
                                           ops::Value right) {
  const int window_rank = contract.depth_axes - 1;
  if (contract.is_softmax || contract.batch_axes != 1 || window_rank < 1 ||
      left.rank() != 3 + (2 * window_rank) || right.rank() != 3 + window_rank) {
    return std::nullopt;
  }
  SlidingView found{op_of(left) == Op::Cast ? operand_of(left) : left,
                    {identity_index(left.shape())},
                    left.shape()};
  prim::View& whole = found.view;
  while (const auto* view =
             whole.fill ? nullptr : left.graph()[found.image.id()].as<prim::View>()) {
    whole = {compose(view->map, whole.map), view->fill, compose(view->conditions, whole.map)};
    found.image = operand_of(found.image);
  }
  const ops::Exprs exprs = ops::joined({whole.map, whole.conditions});
  for (int place = SlidingView::kFirstPlace; place < SlidingView::kFirstPlace + window_rank;
       ++place) {
    const int tap = place + window_rank + 1;
    const std::optional<int64_t> dilation =
        found.shape[tap] == 1 ? 1 : dilation_of(exprs, place, tap);
    if (!dilation) return std::nullopt;
    found.dilations.push_back(*dilation);
  }
  return found;
}

}  // namespace frit::impl::products
