#include "rewrite/products/bf16_products.hpp"

#include <algorithm>
#include <set>

#include "graph/constants.hpp"
#include "graph/product_sizes.hpp"
#include "graph/rebuild.hpp"
#include "ops/elementwise.hpp"
#include "rewrite/products/chained.hpp"
#include "rewrite/products/viewed.hpp"

namespace frit::impl {
namespace {

using ops::Value;

NodeId source_of(const Graph& graph, NodeId id) {
  while (graph[id].is<prim::View>()) id = graph[id].operands.front();
  return id;
}

bool is_maximum(const Node& node) {
  const auto* reduce = node.as<prim::Reduce>();
  return reduce != nullptr && reduce->reduction == Reduction::Max;
}

/// By node: whether it follows from contractions by maps and max pools alone. The kernel that
/// computes such a value can store it narrow for nothing. What follows a sum, as the result of a
/// norm does, is none.
std::vector<bool> find_activations(const Graph& graph) {
  enum class Origin : uint8_t { Elsewhere, Contraction, Reduction };
  std::vector<Origin> origins;
  std::vector<bool> is_activation;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    Origin origin = node.is<prim::Contract>() ? Origin::Contraction : Origin::Elsewhere;
    if (node.is<prim::Map>() || node.is<prim::View>() || is_maximum(node)) {
      for (const NodeId operand : node.operands) origin = std::max(origin, origins[operand]);
    } else if (node.is<prim::Reduce>()) {
      origin = Origin::Reduction;
    }
    origins.push_back(origin);
    is_activation.push_back(origin == Origin::Contraction && node.type.dtype == DType::F32);
  }
  return is_activation;
}

/// Whether `id` is integers of up to 8 bits, perhaps less a zero point, times a scale.
bool is_dequantized(const Graph& graph, NodeId id) {
  const Node& product = graph[source_of(graph, id)];
  const auto holds_codes = [&](NodeId operand) {
    const Node* codes = &graph[source_of(graph, operand)];
    while (codes->op() == Op::Sub ||
           (codes->op() == Op::Cast && bit_width(codes->type.dtype) > 8)) {
      codes = &graph[source_of(graph, codes->operands.front())];
    }
    return is_integer(codes->type.dtype) && bit_width(codes->type.dtype) <= 8;
  };
  return product.op() == Op::Mul && std::ranges::any_of(product.operands, holds_codes);
}

/// Chooses the operands to round.
class Roundings {
 public:
  Roundings(const Graph& graph, std::span<const int> frozen, bool has_tiles)
      : graph_(graph),
        has_tiles_(has_tiles),
        is_constant_(find_constants(graph, frozen)),
        is_chained_(products::find_chained(graph)),
        is_activation_(find_activations(graph)) {
    const std::vector<bool> live = graph.live_nodes();
    std::vector<std::vector<Operand>> readers(graph.node_count());  // By source, through views.
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph[id];
      if (!live[id] || node.is<prim::View>()) continue;
      for (size_t position = 0; const NodeId operand : node.operands) {
        readers[source_of(graph, operand)].emplace_back(id, position++);
      }
      // No chain runs in tile registers, and an online softmax rounds its own factors.
      const bool stays = is_chained_[id] && (has_tiles || is_online_softmax(node));
      if (node.is<prim::Contract>() && node.type.dtype == DType::F32 && !stays) choose_factors(id);
    }
    for (const GraphOutput& output : graph.outputs())
      is_activation_[source_of(graph, output.node)] = false;
    // Backwards, since a pool may become a rounded reader of what comes before it.
    for (NodeId id = graph.node_count(); id-- > 0;) {
      if (is_activation_[id]) drop_wide_copy(id, readers[id]);
    }
  }

  [[nodiscard]] bool rounds(NodeId id, size_t position) const {
    return operands_.contains({id, position});
  }

 private:
  using Operand = std::pair<NodeId, size_t>;  ///< A node, and a position among its operands.

  /// Windows that overlap are computed from memory, and a narrow image halves that traffic.
  void round_windows(NodeId id, size_t position) {
    const NodeId windows = graph_[id].operands[position];
    const auto count = [&](NodeId each) {
      return estimate(element_count(graph_[each].type.shape));
    };
    if (is_activation_[windows] && count(windows) > 2 * count(source_of(graph_, windows))) {
      operands_.emplace(id, position);
    }
  }

  /// Whether rounding the factor `id` costs a run nothing: it is bf16 already, or a constant that
  /// is stored as it is, and so becomes smaller.
  [[nodiscard]] bool rounds_for_free(NodeId id) const {
    id = source_of(graph_, id);
    const Node& source = graph_[id];
    if (source.operands.empty()) return is_constant_[id];
    return source.op() == Op::Cast && graph_[source.operands.front()].type.dtype == DType::BF16;
  }

  void choose_factors(NodeId id) {
    // So many rows or columns repay rounding each element of the other factor.
    constexpr double kManyLines = 16;
    const ProductSizes sizes = product_sizes(graph_, graph_[id]);
    const size_t larger = sizes.rows > sizes.columns ? 0 : 1;
    if (sizes.is_depthwise()) return round_windows(id, larger);
    // Blocks of integers are faster than bf16 in vectors.
    const auto has_integers = [&](NodeId factor) { return is_dequantized(graph_, factor); };
    if (!has_tiles_ && std::ranges::all_of(graph_[id].operands, has_integers)) return;
    if (sizes.depth >= kLeastNarrowDepth && (std::min(sizes.rows, sizes.columns) >= kManyLines ||
                                             rounds_for_free(graph_[id].operands[larger]))) {
      operands_.insert({{id, 0}, {id, 1}});
    }
  }

  /// If only skip connections would read the activation `id` unrounded, they take the narrow one
  /// too. No reader can then tell whether a pool has rounded its result or its windows. Any other
  /// reader might, as the gradient of a maximum does, which looks for it among its operand.
  void drop_wide_copy(NodeId id, std::span<const Operand> readers) {
    const auto is_rounded = [&](const Operand& reader) { return operands_.contains(reader); };
    const auto may_round = [&](const Operand& reader) {
      const Node& node = graph_[reader.first];
      return is_rounded(reader) || (node.op() == Op::Add && !is_chained_[reader.first] &&
                                    is_activation_[node.operands[1 - reader.second]]);
    };
    if (std::ranges::none_of(readers, is_rounded) || !std::ranges::all_of(readers, may_round))
      return;
    operands_.insert(readers.begin(), readers.end());
    if (is_maximum(graph_[id])) round_windows(id, 0);
  }

  const Graph& graph_;
  bool has_tiles_;
  std::vector<bool> is_constant_;
  std::vector<bool> is_chained_;
  std::vector<bool> is_activation_;
  std::set<Operand> operands_;
};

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
  const WordFactors bf16{DType::BF16, DType::BF16};
  const bool has_unit =
      target.find_vector_dot(bf16) != nullptr || target.find_tile_dot(bf16) != nullptr;
  if (!has_unit || !permits_narrowing(fpmath, NarrowFormat::BF16)) return graph;

  const Roundings roundings(graph, frozen, target.find_tile_dot(bf16) != nullptr);
  const auto rewrite = [&](Graph& result, NodeId id,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    if (!roundings.rounds(id, 0) && !roundings.rounds(id, 1)) return std::nullopt;
    std::vector<NodeId> changed;
    for (const NodeId operand : operands) {
      const bool rounds = roundings.rounds(id, changed.size());
      changed.push_back(rounds ? rounded({result, operand}).id() : operand);
    }
    return result.add(graph[id].primitive, changed, graph[id].type);
  };
  return rebuild_with_same_requirements(graph, rewrite);
}

}  // namespace frit::impl
