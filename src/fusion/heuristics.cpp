#include "fusion/heuristics.hpp"

#include <algorithm>
#include <cmath>

#include "fusion/access.hpp"

namespace frit::impl::fusion {
namespace {

// Costs are per element, in the op table's units.
constexpr double kReadCost = 4;
constexpr double kWriteCost = 8;
constexpr double kUncachedWriteCost = 32;
constexpr double kLaunchCost = 50'000;
/// Above this, a node is never duplicated, however small it is: that would only grow the code.
constexpr double kMaxDuplicatedCost = 200;

double estimated_count(const Shape& shape) {
  return estimate(element_count(shape));
}

bool broadcasts(const Graph& graph, const Node& view) {
  const Shape& source = graph[view.operands.front()].type.shape;
  return 4 * estimated_count(source) <= estimated_count(view.type.shape);
}

/// By axis: about how far apart neighbours lie in the memory behind a node. Empty if unknown.
using Steps = std::vector<double>;

Steps estimated(const Strides& strides) {
  Steps steps;
  for (const Expr& stride : strides) steps.push_back(std::abs(estimate(stride)));
  return steps;
}

/// A broadcast has none.
Steps steps_in_memory(const Graph& graph, const Node& node, std::span<const Steps> known) {
  if (const auto* input = node.as<prim::Input>()) {
    return estimated(graph.inputs()[input->position].strides);
  }
  if (const auto* view = node.as<prim::View>()) {
    const Steps& source = known[node.operands.front()];
    if (source.empty() || broadcasts(graph, node)) return {};
    Steps steps(node.type.shape.size());
    for (size_t from = 0; const Expr& coordinate : view->map) {
      for (const int axis : index_slots(coordinate)) {
        steps[axis] +=
            source[from] * std::abs(estimate(coefficient_of(coordinate, axis).value_or(1)));
      }
      ++from;
    }
    return steps;
  }
  if (node.is<prim::Map>() || node.is<prim::Concat>()) {
    const auto first =
        std::ranges::find_if(node.operands, [&](NodeId id) { return !known[id].empty(); });
    return first != node.operands.end() ? known[*first] : Steps();
  }
  return node.is<prim::Fill>() ? Steps() : estimated(contiguous_strides(node.type.shape));
}

/// How many neighbours in memory go to one result of a reduction, if the next go to another.
std::optional<double> run_length(const Shape& shape, const Steps& steps,
                                 std::span<const int> axes) {
  std::vector<int> order;
  for (int axis = 0; axis < std::ssize(steps); ++axis) {
    if (steps[axis] > 0 && shape[axis] != 1) order.push_back(axis);
  }
  std::ranges::stable_sort(order, {}, [&](int axis) { return steps[axis]; });
  double run = 1;
  for (const int axis : order) {
    if (std::ranges::count(axes, axis) == 0) return run;
    run *= estimate(shape[axis]);
  }
  return std::nullopt;
}

double recompute_cost(const Graph& graph, const Node& node, std::span<const double> costs) {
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
  if (node.is<prim::Gather>()) return sum + kReadCost;
  if (node.is<prim::View>()) {
    // What is broadcast is either hoisted or stored, and then read from the cache.
    return broadcasts(graph, node) ? std::min(sum, 1.0) : sum;
  }
  if (can_unroll(graph, node)) {
    return (sum + 1) * estimated_count(reduced_extents(graph, node));
  }
  return kReadCost;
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

std::vector<double> recompute_costs(const Graph& graph) {
  constexpr double kCeiling = 1e6;  // Shared operands count twice, so costs can grow exponentially.
  std::vector<double> costs;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    costs.push_back(std::min(recompute_cost(graph, graph[id], costs), kCeiling));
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

double factor_evaluation_count(const Domain& domain, std::span<const int> slots) {
  constexpr double kTileSide = 256;
  double own_points = 1;
  double other_points = 1;
  for (const Domain::Axis& axis : domain.axes()) {
    if (std::ranges::count(slots, axis.slot) > 0) {
      own_points *= estimate(axis.extent);
    } else if (axis.parallel) {
      other_points *= estimate(axis.extent);
    }
  }
  return own_points * std::ceil(other_points / kTileSide);
}

bool widens_factor(const Node& node, const Traits& traits, double cost) {
  const auto* map = node.as<prim::Map>();
  if (map != nullptr && map->op == Op::Cast && has_native_arithmetic(node.type.dtype)) return true;
  return grows_cheaply(node, traits, cost, 1);
}

bool is_large_mask(const Node& node, const Traits& traits, double cost) {
  constexpr double kMostStoredElements = 1 << 20;
  return estimated_count(node.type.shape) > kMostStoredElements &&
         grows_cheaply(node, traits, cost, 1.0 / 16);
}

bool is_worth_folding(const Node& node, const Traits& traits, bool is_stored) {
  constexpr double kSmallBytes = 1 << 20;
  if (!traits.is_constant || (traits.is_unpacked_later && !is_stored)) return false;
  return estimated_bytes(node.type) <= std::max(traits.source_bytes, is_stored ? kSmallBytes : 0);
}

bool replaces_uncached_source(const Node& node, const Traits& traits) {
  constexpr double kCachedBytes = 8 << 20;
  constexpr double kSlack = 1.25;
  const double bytes = estimated_bytes(node.type);
  return bytes > kCachedBytes && traits.source_bytes <= kSlack * bytes;
}

bool prefers_recomputing(double cost, const Demand& demand) {
  // A few instructions hide behind the memory traffic of any kernel.
  constexpr double kHiddenCost = 3 * kReadCost;
  if (demand.accesses == 1 && cost <= kHiddenCost) return true;
  if (demand.accesses > 1 && cost > kMaxDuplicatedCost) return false;
  const double write = demand.replaces_uncached_source ? kUncachedWriteCost : kWriteCost;
  const double stored =
      (demand.elements * (cost + write)) + (demand.evaluations * kReadCost) + kLaunchCost;
  return demand.evaluations * cost <= stored;
}

bool is_starved(double rows, double length, bool interleaved) {
  constexpr double kEnoughTasks = 32;
  constexpr double kLongTask = 1 << 17;
  // A task should read interleaved rows in runs this wide, unless they are short.
  constexpr double kRun = 1024;
  const double rows_per_task = interleaved && length >= kRun ? std::min(rows, kRun) : 1;
  return rows < kEnoughTasks * rows_per_task && length * rows_per_task >= kLongTask;
}

bool is_starved(const Domain& domain, std::span<const int> parallel) {
  double rows = 1;
  double length = 1;
  bool innermost_is_parallel = false;
  for (const Domain::Axis& axis : domain.axes()) {
    innermost_is_parallel = std::ranges::count(parallel, axis.slot) > 0;
    (innermost_is_parallel ? rows : length) *= estimate(axis.extent);
  }
  return is_starved(rows, length, innermost_is_parallel);
}

std::vector<bool> find_split_reductions(const Graph& graph, std::span<const double> costs) {
  constexpr double kUsualCost = 32;
  constexpr double kMostWeight = 8;
  std::vector<Steps> steps;
  std::vector<bool> splits(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    steps.push_back(steps_in_memory(graph, node, steps));
    const auto* reduce = node.as<prim::Reduce>();
    if (reduce == nullptr && !node.is<prim::Contract>()) continue;
    const double rows = estimated_count(node.type.shape);
    const double length = estimated_count(reduced_extents(graph, node));
    const NodeId operand = node.operands.front();
    // A single row of costly elements keeps a second thread busy sooner.
    const double weight = rows > 1 ? 1 : std::clamp(costs[operand] / kUsualCost, 1.0, kMostWeight);
    splits[id] = is_starved(rows, length * weight, /*interleaved=*/false);
    if (reduce == nullptr) continue;
    const auto run = run_length(graph[operand].type.shape, steps[operand], reduce->axes);
    if (run && *run > 0 && *run <= kLongestShortRun) {
      splits[id] = splits[id] || is_starved(rows * *run, length / *run, /*interleaved=*/true);
    }
  }
  return splits;
}

}  // namespace frit::impl::fusion
