#include "graph/product_sizes.hpp"

namespace frit::impl {

ProductSizes product_sizes(const Graph& graph, const Node& contract) {
  const auto& axes = std::get<prim::Contract>(contract.primitive);
  const std::span<const Expr> left = graph[contract.operands[0]].type.shape;
  const std::span<const Expr> right = graph[contract.operands[1]].type.shape;
  const auto count = [](std::span<const Expr> shape) { return estimate(element_count(shape)); };
  const auto own = [&](std::span<const Expr> shape) {
    return count(shape.first(shape.size() - axes.depth_axes).subspan(axes.batch_axes));
  };
  return {count(left.first(axes.batch_axes)), own(left), own(right),
          count(left.last(axes.depth_axes))};
}

}  // namespace frit::impl
