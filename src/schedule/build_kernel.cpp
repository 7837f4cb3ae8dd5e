#include "schedule/build_kernel.hpp"

#include <algorithm>

#include "kernel/tile_builder.hpp"
#include "support/error.hpp"

namespace frit::impl::schedule {
namespace {

using fusion::Access;
using tile::ValueId;

template <class T>
int position_or_append(std::vector<T>& items, const T& item) {
  const auto position = std::ranges::find(items, item) - items.begin();
  if (position == std::ssize(items)) items.push_back(item);
  return static_cast<int>(position);
}

/// Builds each value on demand, from the writes back to the reads.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const fusion::Plan& plan, const fusion::Group& group)
      : graph_(graph), plan_(plan), group_(group), ir_(result_.kernel) {
    for (const fusion::Domain::Axis& axis : group.domain.axes()) {
      if (axis.slot >= std::ssize(axis_indices_)) axis_indices_.resize(axis.slot + 1);
      axis_indices_[axis.slot] =
          Expr::index(static_cast<int>(result_.kernel.axes.size()), axis.extent);
      result_.kernel.axes.push_back({axis.extent, axis.parallel});
    }
  }

  BoundKernel run() && {
    for (const fusion::Write& write : group_.writes) {
      const Index index = compose(write.index, axis_indices_);
      const ValueId written = value(write.node, {index});
      ir_.store(result_.number_of(write.buffer), offset(write.buffer, index), written,
                inner_axes(index));
      const fusion::Buffer& buffer = plan_.buffers[write.buffer];
      result_.overwrites_input |=
          buffer.kind == fusion::Buffer::Kind::Output && graph_.outputs()[buffer.position].reuses;
    }
    if (const fusion::Write* scatter = group_.scatter()) build_scatter(*scatter);
    tile::remove_dead_code(result_.kernel);
    return std::move(result_);
  }

 private:
  [[nodiscard]] Expr offset(fusion::BufferId buffer, const Index& index) const {
    return offset_of(index, plan_.buffers[buffer].strides);
  }

  [[nodiscard]] tile::AxisSet inner_axes(const Index& index) const {
    tile::AxisSet axes;
    for (const Expr& coordinate : index) axes |= tile::axes_in(coordinate);
    return axes - result_.kernel.parallel_axes();
  }

  ValueId value(NodeId id, const Access& access) {
    const auto key = std::pair(id, access);
    if (const auto found = values_.find(key); found != values_.end()) return found->second;
    const ValueId built = build(id, access);
    values_.emplace(key, built);
    return built;
  }

  ValueId build(NodeId id, const Access& access) {
    const Node& node = graph_[id];
    if (const auto* fill = node.as<prim::Fill>()) return ir_.constant(fill->value);
    // An empty tensor is only ever needed under a guard that cannot hold.
    if (element_count(node.type.shape) == 0) return zero(node.type.dtype);
    if (const auto read = group_.reads.find(id); read != group_.reads.end()) {
      return build_load(read->second.buffer, node.type.dtype, access);
    }
    if (const auto* iota = node.as<prim::Iota>()) {
      return ir_.index(substitute_indices(iota->value, access.index));
    }
    // Fusion proved that this branch of a view or a concat is never taken.
    if (!group_.members.contains(id)) return zero(node.type.dtype);
    if (const auto* map = node.as<prim::Map>()) {
      std::vector<ValueId> operands;
      for (const NodeId operand : node.operands) operands.push_back(value(operand, access));
      return ir_.map(map->op, std::move(operands), node.type.dtype);
    }
    if (node.is<prim::Gather>()) return build_gather(id, access);
    if (node.is<prim::Reduce>()) {
      return ir_.cast(group_.stages.contains(id) ? build_stage(id) : build_unrolled(node, access),
                      node.type.dtype);
    }
    if (node.is<prim::Contract>()) return build_contraction(id);
    if (const auto* statistic = node.as<prim::RowStatistic>()) {
      const Softmax softmax = build_softmax(node.operands.front());
      return statistic->reduction == Reduction::Max
                 ? softmax.maximum
                 : reduce_row(Reduction::Sum, softmax.weights, node.operands.front());
    }
    if (const auto* scan = node.as<prim::Scan>()) return build_scan(node, scan->reduction, access);
    if (const auto* sort = node.as<prim::Sort>()) return build_sort(id, *sort, access);
    return build_choice(node, access);
  }

  /// With a stride of 0, no loop protects the load from an axis that leaves its tensor empty.
  ValueId build_load(fusion::BufferId buffer, DType type, const Access& access) {
    const Expr place = offset(buffer, access.index);
    std::vector<Expr> conditions = access.guards;
    for (const int axis : (inner_axes(access.index) - tile::axes_in(place)).list()) {
      const tile::Axis& ignored = result_.kernel.axes[axis];
      if (ignored.may_be_empty()) conditions.push_back(ignored.extent - 1);
    }
    return ir_.load(result_.number_of(buffer), type, place, std::move(conditions));
  }

  ValueId zero(DType type) { return ir_.constant(Scalar::from_bits(type, 0)); }

  /// A view or a concat: the first alternative whose conditions hold, or else the fill.
  ValueId build_choice(const Node& node, const Access& access) {
    std::vector<fusion::Alternative> parts = fusion::alternatives(graph_, node, access);
    const auto* view = node.as<prim::View>();
    if (view != nullptr && view->fill) {
      const ValueId fill = ir_.constant(*view->fill);
      if (parts.empty()) return fill;
      const ValueId inside = value(parts[0].operand, parts[0].access);
      if (parts[0].conditions.empty()) return inside;
      if (view->fill->bits() == 0 && is_zero_unless(inside, parts[0].conditions)) return inside;
      return ir_.map(Op::Select, {ir_.test(parts[0].conditions), inside, fill});
    }
    return parts.empty() ? zero(node.type.dtype) : choose_among(parts);
  }

  [[nodiscard]] bool is_zero_unless(ValueId id, std::span<const Expr> conditions) const {
    const tile::Instruction& load = result_.kernel[id];
    return load.is<inst::Load>() && std::ranges::all_of(conditions, [&](const Expr& condition) {
             return std::ranges::count(load.conditions, condition) > 0;
           });
  }

  /// Bisects the parts of a concat, so that the depth stays small however many there are.
  ValueId choose_among(std::span<const fusion::Alternative> parts) {
    if (parts.size() == 1) return value(parts[0].operand, parts[0].access);
    const size_t half = parts.size() / 2;
    const ValueId before = choose_among(parts.first(half));
    const ValueId after = choose_among(parts.subspan(half));
    return ir_.map(Op::Select, {ir_.test({parts[half].reached}), after, before});
  }

  struct CheckedIndices {
    std::vector<ValueId> checks;
    std::vector<Expr> coordinates;
  };

  /// Checks the index operands of the gather or scatter `id`, which are its last operands.
  CheckedIndices check_indices(NodeId id, std::span<const int> axes, const Access& access) {
    const Node& node = graph_[id];
    const Shape& indexed = graph_[node.operands.front()].type.shape;
    const std::vector<int> checked_axes = fusion::indexed_axes(axes);
    auto operand = node.operands.end() - std::ssize(checked_axes);
    CheckedIndices result;
    for (const int axis : checked_axes) {
      const int number = position_or_append(result_.checks, {id, axis});
      const ValueId check =
          ir_.check(number, value(*operand++, access), indexed[axis], access.guards);
      result.checks.push_back(check);
      result.coordinates.push_back(Expr::index(tile::checked_slot(check), indexed[axis]));
    }
    return result;
  }

  ValueId build_gather(NodeId id, const Access& access) {
    const std::vector<int>& axes = std::get<prim::Gather>(graph_[id].primitive).axes;
    const NodeId source = graph_[id].operands.front();
    const auto [checks, coordinates] = check_indices(id, axes, access);
    const Access read =
        fusion::indexed_access(axes, graph_[source].type.shape, access, coordinates);
    return ir_.after(value(source, read), checks);
  }

  void build_scatter(const fusion::Write& write) {
    const Node& node = graph_[write.node];
    const auto& scatter = std::get<prim::Scatter>(node.primitive);
    const Access access{compose(write.index, axis_indices_)};
    const auto [checks, coordinates] = check_indices(write.node, scatter.axes, access);
    const Index target = indexed_coordinates(scatter.axes, access.index, coordinates);
    const ValueId update = value(node.operands[1], access);
    ir_.scatter(result_.number_of(write.buffer), offset(write.buffer, target), update,
                inner_axes(access.index), checks, scatter.combine);
  }

  /// The operand of a reduction, in the type that it accumulates in.
  ValueId widened_operand(const Node& reduce, const Access& access) {
    const ValueId operand = value(reduce.operands.front(), access);
    const Reduction reduction = std::get<prim::Reduce>(reduce.primitive).reduction;
    return ir_.cast(operand, state_type(reduction, ir_.type_of(operand)));
  }

  ValueId build_unrolled(const Node& reduce, const Access& access) {
    const std::optional<Op> step = info(std::get<prim::Reduce>(reduce.primitive).reduction).step;
    invariant(step.has_value(), "a reduction with a tuple state is not a stage");
    std::optional<ValueId> total;
    for (const Access& element : fusion::unrolled_accesses(graph_, reduce, access)) {
      const ValueId next = widened_operand(reduce, element);
      total = total ? ir_.map(*step, {*total, next}) : next;
    }
    return total.value();
  }

  ValueId build_stage(NodeId id) {
    const Node& node = graph_[id];
    const Reduction reduction = std::get<prim::Reduce>(node.primitive).reduction;
    const fusion::Stage& stage = group_.stages.at(id);
    const Index position = position_of(id);
    const Index index = fusion::reduced_index(node, compose(stage.index, axis_indices_), position);
    const ValueId element = widened_operand(node, {index});
    if (const tile::AxisSet axes = inner_axes(position); !axes.empty()) {
      return ir_.reduce(reduction, element, axes,
                        flatten(position, fusion::reduced_extents(graph_, node)));
    }
    if (gives_position(reduction)) return zero(DType::I64);
    return reduction == Reduction::SquaredDeviations ? ir_.map(Op::Sub, {element, element})
                                                     : element;
  }

  ValueId build_scan(const Node& node, Reduction reduction, const Access& access) {
    const DType type = state_type(reduction, node.type.dtype);
    const ValueId totals =
        ir_.add({.kind = inst::Scan{reduction},
                 .type = type,
                 .operands = {ir_.cast(value(node.operands.front(), access), type)},
                 .inner = inner_axes(access.index)});
    return ir_.cast(totals, node.type.dtype);
  }

  ValueId build_sort(NodeId id, const prim::Sort& sort, const Access& access) {
    const Node& node = graph_[id];
    const Index position = position_of(id);
    Index index = access.index;
    index[sort.axis] = position.front();
    return ir_.add(
        {.kind = inst::Sort{sort.first_rank.value_or(0), node.type.shape[sort.axis]},
         .operands = {value(node.operands.front(), {index}), ir_.index(position.front())},
         .expr = access.index[sort.axis],
         .inner = inner_axes(position)});
  }

  [[nodiscard]] Index position_of(NodeId stage) const {
    return compose(group_.stages.at(stage).position, axis_indices_);
  }

  /// An operand of the contraction `id`, along its depth.
  ValueId factor(NodeId id, size_t operand) {
    const Index index = compose(group_.stages.at(id).index, axis_indices_);
    const auto [left, right] = fusion::factor_indices(graph_, graph_[id], index, position_of(id));
    return value(graph_[id].operands[operand], {operand == 1 ? right : left});
  }

  ValueId reduce_row(Reduction reduction, ValueId element, NodeId contraction) {
    return ir_.reduce(reduction, element, inner_axes(position_of(contraction)));
  }

  struct Softmax {
    ValueId maximum = 0;
    ValueId weights = 0;
  };

  Softmax build_softmax(NodeId id) {
    const ValueId scores = factor(id, 0);
    const ValueId maximum = reduce_row(Reduction::Max, scores, id);
    return {maximum, ir_.map(Op::Exp, {ir_.map(Op::Sub, {scores, ir_.softmax_shift(maximum)})})};
  }

  ValueId build_contraction(NodeId id) {
    const Node& node = graph_[id];
    ValueId a = is_online_softmax(node) ? ir_.cast(build_softmax(id).weights, node.type.dtype)
                                        : factor(id, 0);
    if (node.operands.size() > 2) a = ir_.map(Op::Mul, {a, factor(id, 2)});
    const ValueId b = factor(id, 1);
    if (const tile::AxisSet axes = inner_axes(position_of(id)); !axes.empty()) {
      return ir_.dot(a, b, axes,
                     {.permits_tf32 = std::get<prim::Contract>(node.primitive).permits_tf32});
    }
    return ir_.map(Op::Add, {ir_.map(Op::Mul, {a, b}), zero(node.type.dtype)});  // Never -0.
  }

  const Graph& graph_;
  const fusion::Plan& plan_;
  const fusion::Group& group_;
  BoundKernel result_;
  tile::Builder ir_;
  std::vector<Expr> axis_indices_;  ///< By the slots of the group's domain.
  std::map<std::pair<NodeId, Access>, ValueId> values_;
};

}  // namespace

int BoundKernel::number_of(fusion::BufferId buffer) {
  return position_or_append(buffers, buffer);
}

int BoundKernel::find(fusion::BufferId buffer) const {
  return static_cast<int>(std::ranges::find(buffers, buffer) - buffers.begin());
}

BoundKernel build_kernel(const Graph& graph, const fusion::Plan& plan, const fusion::Group& group) {
  return KernelBuilder(graph, plan, group).run();
}

}  // namespace frit::impl::schedule
