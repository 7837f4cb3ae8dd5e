#include "rewrite/products/bf16_products.hpp"

#include <algorithm>

#include "graph/constants.hpp"
#include "graph/product_sizes.hpp"
#include "graph/rebuild.hpp"
#include "ops/elementwise.hpp"
#include "rewrite/products/chained.hpp"
#include "rewrite/products/viewed.hpp"

namespace frit::impl {
namespace {

using ops::Value;

/// Whether rounding the factor `id` costs a run nothing: it is bf16 already, or a constant that is
/// stored as it is, and so becomes smaller.
bool rounds_for_free(const Graph& graph, NodeId id, const std::vector<bool>& is_constant) {
  while (graph[id].is<prim::View>()) id = graph[id].operands.front();
  if (graph[id].operands.empty()) return is_constant[id];
  return graph[id].op() == Op::Cast && graph[graph[id].operands.front()].type.dtype == DType::BF16;
}

Value rounded(Value factor) {
  const products::Viewed viewed = products::peel_views(factor);
  const bool is_narrow = products::op_of(viewed.source) == Op::Cast &&
                         products::operand_of(viewed.source).dtype() == DType::BF16;
  const Value narrow =
      is_narrow ? products::operand_of(viewed.source) : cast(viewed.source, DType::BF16);
  return cast(viewed.applied_to(narrow, [](Scalar fill) { return fill.cast(DType::BF16); }),
              DType::F32);
}

}  // namespace

Graph round_factors_to_bf16(Graph graph, const Target& target, FpmathMode fpmath,
                            std::span<const int> frozen) {
  // So many rows or columns repay rounding each element of the other factor.
  constexpr double kManyLines = 16;
  const WordFactors bf16{DType::BF16, DType::BF16};
  const bool has_unit =
      target.find_vector_dot(bf16) != nullptr || target.find_tile_dot(bf16) != nullptr;
  if (!has_unit || !permits_narrowing(fpmath, NarrowFormat::BF16)) return graph;

  const std::vector<bool> is_constant = find_constants(graph, frozen);
  const std::vector<bool> is_chained = products::find_chained(graph);
  const auto gains = [&](const Node& node) {
    const ProductSizes sizes = product_sizes(graph, node);
    const NodeId larger = node.operands[sizes.rows > sizes.columns ? 0 : 1];
    return !sizes.is_depthwise() && sizes.depth >= kLeastNarrowDepth &&
           (std::min(sizes.rows, sizes.columns) >= kManyLines ||
            rounds_for_free(graph, larger, is_constant));
  };
  const auto rewrite = [&](Graph& result, NodeId id,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    const Node& node = graph[id];
    if (!node.is<prim::Contract>() || node.type.dtype != DType::F32 || is_chained[id] ||
        !gains(node)) {
      return std::nullopt;
    }
    return result.add(node.primitive,
                      {rounded({result, operands[0]}).id(), rounded({result, operands[1]}).id()});
  };
  Graph result = rebuild(graph, rewrite);
  result.truncate_requirements(graph.requirements().size());
  return result;
}

}  // namespace frit::impl
