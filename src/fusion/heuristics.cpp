#include "fusion/heuristics.hpp"

#include <algorithm>
#include <cmath>

#include "fusion/access.hpp"

namespace frit::impl::fusion {
namespace {

/// Above this, a node is never duplicated, however small it is: that would only grow the code.
constexpr double kMaxDuplicatedCost = 200;

double estimated_count(const Shape& shape) {
  return estimate(element_count(shape));
}

bool broadcasts(const Graph& graph, const Node& view) {
  const Shape& source = graph[view.operands.front()].type.shape;
  return 4 * estimated_count(source) <= estimated_count(view.type.shape);
}

double recompute_cost(const Tuning& tuning, const Graph& graph, const Node& node,
                      std::span<const double> costs) {
  double sum = 0;
  double dearest = 0;
  for (auto operand = node.operands.begin(); operand != node.operands.end(); ++operand) {
    if (std::find(node.operands.begin(), operand, *operand) == operand) sum += costs[*operand];
    dearest = std::max(dearest, costs[*operand]);
  }
  if (node.is<prim::Fill>()) return 0;
  if (node.is<prim::Iota>()) return 1;
  if (const auto* map = node.as<prim::Map>()) return sum + info(map->op).cost;
  if (node.is<prim::Concat>()) return dearest + 1;
  if (node.is<prim::Gather>()) return sum + tuning.fusion.read_cost;
  if (node.is<prim::View>()) {
    // What is broadcast is either hoisted or stored, and then read from the cache.
    return broadcasts(graph, node) ? std::min(sum, 1.0) : sum;
  }
  if (can_unroll(graph, node)) {
    return (sum + 1) * estimated_count(reduced_extents(graph, node));
  }
  return tuning.fusion.read_cost;
}

bool is_narrowing_cast(const Graph& graph, const Node& node) {
  return node.op() == Op::Cast &&
         bit_width(graph[node.operands.front()].type.dtype) > bit_width(node.type.dtype);
}

/// Whether a node is cheap, and computed from less than `share` of its own bytes.
bool grows_cheaply(const Node& node, const Traits& traits, double cost, double share) {
  constexpr double kMostCost = 60;
  return !traits.follows_kernel && cost <= kMostCost &&
         traits.source_bytes < share * estimated_bytes(node.type);
}

}  // namespace

bool can_unroll(const Graph& graph, const Node& reduce) {
  constexpr int64_t kMaxUnrolled = 16;
  if (!reduce.is<prim::Reduce>()) return false;
  const std::optional<int64_t> count = element_count(reduced_extents(graph, reduce)).as_constant();
  return count && *count <= kMaxUnrolled &&
         info(std::get<prim::Reduce>(reduce.primitive).reduction).step;
}

std::vector<double> recompute_costs(const Tuning& tuning, const Graph& graph) {
  constexpr double kCeiling = 1e6;  // Shared operands count twice, so costs can grow exponentially.
  std::vector<double> costs;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    costs.push_back(std::min(recompute_cost(tuning, graph, graph[id], costs), kCeiling));
  }
  return costs;
}

double evaluation_count(const Domain& domain, std::span<const int> slots) {
  constexpr int64_t kFewFields = 4;
  double parallel_points = 1;
  double up_to_last_used = 1;
  double inner_points = 1;
  bool uses_inner = false;
  double unrolled = 1;  // The coordinates of a short last axis share what ignores it.
  for (const Domain::Axis& axis : domain.axes()) {
    const bool used = std::ranges::count(slots, axis.slot) > 0;
    if (axis.parallel) {
      const int64_t most = axis.extent.bounds().max;
      unrolled = !used && parallel_points > 1 && most > 0 && most <= kFewFields ? most : 1;
      parallel_points *= estimate(axis.extent);
      if (used) up_to_last_used = parallel_points;
    } else if (used) {
      inner_points *= estimate(axis.extent);
      uses_inner = true;
    }
  }
  return uses_inner ? parallel_points / unrolled * inner_points : up_to_last_used;
}

double factor_evaluation_count(const Tuning& tuning, const Domain& domain,
                               std::span<const int> slots) {
  double own_points = 1;
  double other_points = 1;
  for (const Domain::Axis& axis : domain.axes()) {
    if (std::ranges::count(slots, axis.slot) > 0) {
      own_points *= estimate(axis.extent);
    } else if (axis.parallel) {
      other_points *= estimate(axis.extent);
    }
  }
  return own_points * std::ceil(other_points / tuning.factor_reuse);
}

bool is_widening_cast(const Graph& graph, const Node& node) {
  return node.op() == Op::Cast &&
         bit_width(graph[node.operands.front()].type.dtype) < bit_width(node.type.dtype);
}

bool repeats_borders(const Graph& graph, const Node& node) {
  const auto* view = node.as<prim::View>();
  if (view == nullptr || view->fill || view->map.size() != node.type.shape.size()) return false;
  bool bends = false;
  for (int axis = 0; const Expr& coordinate : view->map) {
    const std::vector<int> slots = index_slots(coordinate);
    if (!slots.empty() && slots != std::vector{axis}) return false;
    bends |= !coefficient_of(coordinate, axis++);
  }
  const double growth =
      estimated_count(node.type.shape) / estimated_count(graph[node.operands.front()].type.shape);
  return bends && growth > 1 && growth < 2;
}

bool requantizes(const Graph& graph, const Node& node, const Traits& traits) {
  const DType type = node.type.dtype;
  return traits.is_epilogue && (type == DType::U8 || type == DType::I8) &&
         is_narrowing_cast(graph, node);
}

bool is_better_stored_narrow(const Graph& graph, const Node& node, const Traits& traits,
                             const Demand& demand) {
  constexpr double kFewElements = 16;  // They cost nothing to read, however wide they are.
  const bool has_many_readers = demand.elements > kFewElements &&
                                (demand.is_in_windows || demand.evaluations > 2 * demand.elements);
  return requantizes(graph, node, traits) ||
         (has_many_readers && (traits.follows_kernel || demand.is_factor) &&
          is_narrowing_cast(graph, node));
}

bool widens_factor(const Node& node, const Traits& traits, double cost) {
  return grows_cheaply(node, traits, cost, 1);
}

bool is_large_mask(const Node& node, const Traits& traits, double cost) {
  constexpr double kMostStoredElements = 1 << 20;
  // Beyond this, memory counts for more than any cost, such as that of dropout's random numbers.
  constexpr double kMostStoredBytes = 32 << 20;
  const double counted_cost = estimated_bytes(node.type) > kMostStoredBytes ? 0 : cost;
  return estimated_count(node.type.shape) > kMostStoredElements &&
         grows_cheaply(node, traits, counted_cost, 1.0 / 16);
}

bool is_worth_folding(const Node& node, const Traits& traits, bool is_stored) {
  constexpr double kSmallBytes = 1 << 20;
  constexpr double kGrowthOfProducts = 8;  // As of bf16 weights under Winograd's transform.
  if (!traits.is_constant || (traits.is_unpacked_later && !is_stored)) return false;
  // Computing a product again in each run would cost far more than reading it.
  const double growth = node.is<prim::Contract>() ? kGrowthOfProducts : 1;
  const bool may_grow = is_stored || node.is<prim::Gather>();  // As a table of relative positions.
  return estimated_bytes(node.type) <=
         std::max(growth * traits.source_bytes, may_grow ? kSmallBytes : 0);
}

bool replaces_uncached_source(const Tuning& tuning, const Node& node, const Traits& traits) {
  constexpr double kSlack = 1.25;
  const double bytes = estimated_bytes(node.type);
  return bytes > tuning.fusion.cached_bytes && traits.source_bytes <= kSlack * bytes;
}

bool prefers_recomputing(const Tuning& tuning, double cost, const Demand& demand) {
  // A few instructions hide behind the memory traffic of any kernel.
  const double hidden_cost = 3 * tuning.fusion.read_cost;
  if (demand.accesses == 1 && cost <= hidden_cost) return true;
  if (demand.accesses > 1 && cost > kMaxDuplicatedCost) return false;
  const double write = demand.replaces_uncached_source ? tuning.fusion.uncached_write_cost
                                                       : tuning.fusion.write_cost;
  const double stored = (demand.elements * (cost + write)) +
                        (demand.evaluations * tuning.fusion.read_cost) + tuning.fusion.launch_cost;
  return demand.evaluations * cost <= stored;
}

bool is_starved(const Tuning& tuning, const Domain& domain, std::span<const int> parallel) {
  double rows = 1;
  double length = 1;
  bool innermost_is_parallel = false;
  for (const Domain::Axis& axis : domain.axes()) {
    innermost_is_parallel = std::ranges::count(parallel, axis.slot) > 0;
    (innermost_is_parallel ? rows : length) *= estimate(axis.extent);
  }
  return tuning.reduction_chunks(rows, length, innermost_is_parallel, kWeightOfDependentStages) > 1;
}

}  // namespace frit::impl::fusion
