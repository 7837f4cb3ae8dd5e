#include "rewrite/accumulators.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>

#include "graph/rebuild.hpp"
#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"

namespace frit::impl {
namespace {

using ops::Value;

/// Whether `node` only moves floats, or integers, into a wider type that keeps their values.
bool is_widening(const Graph& graph, const Node& node) {
  if (node.op() != Op::Cast) return false;
  const DType from = graph[node.operands.front()].type.dtype;
  const DType to = node.type.dtype;
  if (is_float(from) != is_float(to) || bit_width(from) >= bit_width(to)) return false;
  return is_float(to) ? !is_narrow_float(to) : is_signed_integer(to) || !is_signed_integer(from);
}

/// The elements of `x` as they were before they were widened for a sum.
Value unwidened(Value x) {
  Graph& graph = x.graph();
  NodeId id = x.id();
  while (is_widening(graph, graph[id])) id = graph[id].operands.front();
  return {graph, id};
}

/// One reduction, to be written again in a mode that departs from strict.
class Summer {
 public:
  Summer(AccumulationMode mode, std::string_view op, const prim::Reduce& reduce, Value x)
      : mode_(mode),
        axes_(reduce.axes),
        x_(x),
        summation_{.source = unwidened(x).dtype(), .destination = x.dtype(), .op = op} {
    for (const int axis : axes_) count_ = count_ * x.size(axis);
  }

  [[nodiscard]] std::optional<NodeId> sum() const {
    if (names_accumulator(mode_) || is_float(x_.dtype())) return sum_of(x_, accumulator()).id();
    if (gains_from_32_bits()) return sum_of(x_, DType::I32).id();
    return std::nullopt;
  }

  /// Two sums, since Welford's method would have to count its elements in the accumulator.
  [[nodiscard]] std::optional<NodeId> squared_deviations() const {
    if (!names_accumulator(mode_)) return std::nullopt;
    const Value wide = ops::widen(unwidened(x_));
    const Value count = ops::full(x_.graph(), count_, wide.dtype(), {});
    const Value mean = sum_of(wide, accumulator()) / count;
    const Value centered = wide - ops::unsqueeze(mean, {axes_.begin(), axes_.end()});
    return ops::cast(sum_of(centered * centered, accumulator()), x_.dtype()).id();
  }

 private:
  [[nodiscard]] DType accumulator() const { return accumulator_type(mode_, summation_); }

  /// Twice as many lanes fit a vector. The mode would permit an overflow, but none is risked.
  [[nodiscard]] bool gains_from_32_bits() const {
    const int source_bits = bit_width(summation_.source);
    if (source_bits >= 32 || bit_width(x_.dtype()) <= 32) return false;
    return permits_accumulator(mode_, summation_, DType::I32) &&
           count_.bounds().max <= (std::numeric_limits<int32_t>::max() >> source_bits);
  }

  [[nodiscard]] Value sum_of(Value terms, DType type) const {
    Graph& graph = terms.graph();
    const NodeId elements = ops::cast(unwidened(terms), type).id();
    return ops::cast({graph, graph.reduce(Reduction::FixedSum, elements, axes_)}, terms.dtype());
  }

  AccumulationMode mode_;
  std::vector<int> axes_;
  Value x_;
  Summation summation_;
  Expr count_ = 1;
};

/// The products of `contract` as a tensor, with the depth as its last axes.
Value products(const prim::Contract& contract, Value left, Value right) {
  const int rows_end = left.rank() - contract.depth_axes;
  const int columns = right.rank() - contract.batch_axes - contract.depth_axes;
  return ops::unsqueeze(left, ops::axis_range(rows_end, rows_end + columns)) *
         ops::unsqueeze(right, ops::axis_range(contract.batch_axes, rows_end));
}

/// A contraction in the accumulator that `mode` names.
NodeId contract_in_named_type(AccumulationMode mode, std::string_view op,
                              const prim::Contract& contract, Value left, Value right) {
  Graph& graph = left.graph();
  const DType type =
      accumulator_type(mode, {Summation::Kind::Contraction, left.dtype(), left.dtype(), op});
  if (has_native_arithmetic(type)) {
    const Value sums = ops::contract(unwidened(left), unwidened(right), contract, type);
    return ops::cast(sums, left.dtype()).id();
  }
  const Value terms = ops::cast(products(contract, left, right), type);
  std::vector<int> depth(contract.depth_axes);
  std::iota(depth.begin(), depth.end(), terms.rank() - contract.depth_axes);
  return graph.cast(graph.reduce(Reduction::FixedSum, terms.id(), depth), left.dtype());
}

NodeId running_sum_in_mode(AccumulationMode mode, std::string_view op, int axis, Value x) {
  const Summation summation{.source = unwidened(x).dtype(), .destination = x.dtype(), .op = op};
  const bool keeps_type = is_integer(x.dtype()) && !names_accumulator(mode);
  const Value terms = keeps_type ? x : ops::cast(unwidened(x), accumulator_type(mode, summation));
  return ops::cast(ops::scan(Reduction::FixedSum, terms, axis), x.dtype()).id();
}

/// The type of the elements of the reduction `id` before its own op converted them.
DType source_type(const Graph& graph, NodeId id) {
  NodeId source = graph[id].operands.front();
  while (is_widening(graph, graph[source]) ||
         (graph[source].op() == Op::Cast && graph.label(source) == graph.label(id))) {
    source = graph[source].operands.front();
  }
  return graph[source].type.dtype;
}

/// How `node` sums, if it does. The totals of a contraction's blocks are no wider than its type.
std::optional<Reduction> summing_reduction(const Node& node) {
  if (node.is<prim::Contract>()) return Reduction::FixedSum;
  if (const auto* statistic = node.as<prim::RowStatistic>()) {
    return is_sum(statistic->reduction) ? std::optional(Reduction::FixedSum) : std::nullopt;
  }
  const auto* scan = node.as<prim::Scan>();
  if (scan != nullptr && is_sum(scan->reduction)) return scan->reduction;
  const auto* reduce = node.as<prim::Reduce>();
  const bool sums = reduce != nullptr && (is_sum(reduce->reduction) ||
                                          reduce->reduction == Reduction::SquaredDeviations);
  return sums ? std::optional(reduce->reduction) : std::nullopt;
}

}  // namespace

Graph choose_accumulators(Graph graph, AccumulationMode mode) {
  // A reduction's partial sums are too few for relaxed to gain from rounding them.
  if (mode == AccumulationMode::Strict || mode == AccumulationMode::Relaxed) return graph;
  const auto rewrite = [&](Graph& result, NodeId old,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    if (const auto* contract = graph[old].as<prim::Contract>();
        contract != nullptr && names_accumulator(mode)) {
      return contract_in_named_type(mode, graph.name_of(old), *contract, {result, operands[0]},
                                    {result, operands[1]});
    }
    if (const auto* scan = graph[old].as<prim::Scan>();
        scan != nullptr && scan->reduction == Reduction::Sum) {
      return running_sum_in_mode(mode, graph.name_of(old), scan->axis, {result, operands[0]});
    }
    const auto* reduce = graph[old].as<prim::Reduce>();
    if (reduce == nullptr) return std::nullopt;
    const Summer summer(mode, graph.name_of(old), *reduce, {result, operands.front()});
    if (reduce->reduction == Reduction::Sum) return summer.sum();
    if (reduce->reduction == Reduction::SquaredDeviations) return summer.squared_deviations();
    return std::nullopt;
  };
  return rebuild(graph, rewrite);
}

std::vector<Accumulator> accumulators_of(const Graph& graph) {
  const auto fields = [](const Accumulator& entry) {
    return std::tie(entry.op, entry.source, entry.type, entry.totals);
  };
  std::vector<Accumulator> accumulators;
  const std::vector<bool> live = graph.live_nodes();
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const std::optional<Reduction> reduction = summing_reduction(graph[id]);
    if (!live[id] || !reduction) continue;
    const DType element = graph[graph[id].operands.front()].type.dtype;
    // The deviations of a short row are two plain sums.
    const Reduction narrowest = is_sum(*reduction) ? *reduction : Reduction::Sum;
    Accumulator entry{.op = std::string(graph.name_of(id)),
                      .source = source_type(graph, id),
                      .type = state_type(narrowest, element),
                      .totals = totals_type(*reduction, element)};
    if (std::ranges::count(accumulators, fields(entry), fields) == 0) {
      accumulators.push_back(std::move(entry));
    }
  }
  return accumulators;
}

}  // namespace frit::impl
