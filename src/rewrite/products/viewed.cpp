#include "rewrite/products/viewed.hpp"

#include <algorithm>

namespace frit::impl::products {

using ops::Value;

Value Viewed::applied_to(Value changed, const std::function<Scalar(Scalar)>& change_fill) const {
  for (ViewStep step : steps) {
    if (step.view.fill) step.view.fill = change_fill(*step.view.fill);
    changed = apply(step, changed);
  }
  return changed;
}

Viewed peel_views(Value x) {
  std::vector<ViewStep> steps;
  while (const auto* view = x.graph()[x.id()].as<prim::View>()) {
    steps.push_back({x.shape(), *view});
    x = operand_of(x);
  }
  std::ranges::reverse(steps);
  return {x, std::move(steps)};
}

Value apply(const ViewStep& step, Value x) {
  return {x.graph(), x.graph().view(x.id(), step.shape, step.view)};
}

std::optional<Op> op_of(Value x) {
  return x.graph()[x.id()].op();
}

Value operand_of(Value x, size_t position) {
  return {x.graph(), x.graph()[x.id()].operands.at(position)};
}

}  // namespace frit::impl::products
