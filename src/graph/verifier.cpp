#include "graph/verifier.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "graph/control_rules.hpp"
#include "graph/inspect.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

/// One rule per primitive, each giving the node's type.
class Verifier {
 public:
  Verifier(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Verified run() && {
    for (const NodeId id : node_.operands) {
      check(is_tensor(graph_[id]), Status::InvalidGraph, "an operand is no tensor");
    }
    TensorType type = std::visit(*this, node_.primitive);
    check_limits(type.shape);
    check(!find_mixed_devices(graph_, node_.operands), Status::InvalidGraph, "the devices differ");
    return {std::move(type), std::move(requirements_)};
  }

  TensorType operator()(const prim::Input& /*input*/) { return {node_.type.dtype, stated_shape()}; }

  TensorType operator()(const prim::Fill& fill) { return {fill.value.type(), stated_shape()}; }

  TensorType operator()(const prim::Constant& constant) {
    const Shape shape = stated_shape();
    check(std::ranges::all_of(shape, &Expr::is_constant), Status::InvalidShape,
          "the shape {} is not static", shape);
    const int64_t bytes = byte_size(node_.type.dtype, element_count(shape).constant_term());
    check(std::ssize(*constant.data) == bytes, Status::InvalidArguments,
          "{} takes {} bytes, not {}", node_.type, bytes, constant.data->size());
    return node_.type;
  }

  TensorType operator()(const prim::Iota& iota) {
    const Shape shape = stated_shape();
    verify_expression(iota.value, shape);
    return {DType::I64, shape};
  }

  TensorType operator()(const prim::Map& map) {
    std::vector<DType> types;
    for (const NodeId id : node_.operands) types.push_back(graph_[id].type.dtype);
    if (const auto problem = type_error(map.op, types, node_.type.dtype)) {
      refuse(Status::InvalidDataType, *problem);
    }
    check_same_shapes(0);
    return {result_type(map.op, types, node_.type.dtype), operand(0).shape};
  }

  TensorType operator()(const prim::View& view) {
    const Shape shape = stated_shape();
    const TensorType& source = operand(0);
    check(view.map.size() == source.shape.size(), Status::InvalidShape,
          "the map has {} coordinates", view.map.size());
    for (const Expr& expr : view.map) verify_expression(expr, shape);
    for (const Expr& expr : view.conditions) verify_expression(expr, shape);
    if (view.fill) {
      check(view.fill->type() == source.dtype, Status::InvalidDataType, "the fill is {}",
            view.fill->type());
    } else {
      check(view.conditions.empty(), Status::InvalidArguments, "conditions need a fill");
      for (size_t axis = 0; axis < view.map.size(); ++axis) {
        require_inside(view.map[axis], source.shape[axis], shape);
      }
    }
    return {source.dtype, shape};
  }

  TensorType operator()(const prim::Concat& concat) {
    check(!node_.operands.empty(), Status::InvalidArguments, "it needs an operand");
    TensorType result = operand(0);
    check_axis(concat.axis, result.shape);
    for (size_t position = 1; position < node_.operands.size(); ++position) {
      TensorType part = operand(position);
      check(same_dtype(inspect(position), inspect(0)), Status::InvalidDataType, "the types differ");
      check(inspect(position).rank() == inspect(0).rank(), Status::InvalidShape,
            "the ranks differ");
      part.shape[concat.axis] = part.shape[concat.axis] + result.shape[concat.axis];
      result.shape[concat.axis] = part.shape[concat.axis];
      check(part.shape == result.shape, Status::InvalidShape, "sizes differ off axis {}",
            concat.axis);
    }
    return result;
  }

  TensorType operator()(const prim::Gather& gather) {
    check_indexing(gather.axes, 1);
    return {operand(0).dtype, operand(1).shape};
  }

  TensorType operator()(const prim::Scatter& scatter) {
    check_indexing(scatter.axes, 2);
    const TensorType& base = operand(0);
    check(same_dtype(inspect(1), inspect(0)), Status::InvalidDataType,
          "the updates differ in type from the base");
    if (const auto op = scatter.combine) {
      check(op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max,
            Status::InvalidArguments, "it combines with add, mul, min or max, not {}", *op);
      // The parts of a complex tensor are scattered one after the other.
      const bool mixes_parts = op == Op::Mul && is_complex(base.dtype);
      check(accepts(info(*op).operands, base.dtype) && !mixes_parts, Status::InvalidDataType,
            "combining by {} is not defined for {}", *op, base.dtype);
    }
    return base;
  }

  TensorType operator()(const prim::Reduce& reduce) {
    TensorType result = operand(0);
    check(accepts(info(reduce.reduction).operands, result.dtype), Status::InvalidDataType,
          "it is not defined for {}", result.dtype);
    check(std::ranges::adjacent_find(reduce.axes, std::greater_equal()) == reduce.axes.end(),
          Status::InvalidArguments, "the axes [{}] are not ascending", join(reduce.axes));
    for (const int axis : reduce.axes) check_axis(axis, result.shape);
    for (const int axis : std::views::reverse(reduce.axes))
      result.shape.erase(result.shape.begin() + axis);
    if (gives_position(reduce.reduction)) result.dtype = DType::I64;
    return result;
  }

  TensorType operator()(const prim::Scan& scan) {
    const TensorType& source = operand(0);
    check(info(scan.reduction).step.has_value(), Status::InvalidArguments, "there is no running {}",
          scan.reduction);
    check(accepts(info(scan.reduction).operands, source.dtype) && !is_complex(source.dtype),
          Status::InvalidDataType, "a running {} is not defined for {}", scan.reduction,
          source.dtype);
    check_axis(scan.axis, source.shape);
    return source;
  }

  TensorType operator()(const prim::Sort& sort) {
    const TensorType& keys = operand(0);
    check(keys.dtype == DType::I32 || keys.dtype == DType::I64, Status::InvalidDataType,
          "keys must be i32 or i64");
    check_axis(sort.axis, keys.shape);
    require_nonnegative((int64_t{1} << 32) - 1 - keys.shape[sort.axis],
                        "it sorts fewer than 2^32 elements");
    return {DType::I64, sort.first_rank ? stated_shape() : keys.shape};
  }

  TensorType operator()(const prim::Contract& contract) {
    const TensorType& left = operand(0);
    const TensorType& right = operand(1);
    const auto [batch, depth, is_softmax, permits_tf32] = contract;
    check(left.dtype == right.dtype || is_softmax, Status::InvalidDataType, "the types differ");
    check(has_native_arithmetic(left.dtype) && left.dtype != DType::Bool, Status::InvalidDataType,
          "it is not defined for {}", left.dtype);
    const int64_t rank = std::min(std::ssize(left.shape), std::ssize(right.shape));
    check(batch >= 0 && depth >= 0 && int64_t{batch} + depth <= rank, Status::InvalidShape,
          "there are no {} batch and {} depth axes", batch, depth);
    const std::span<const Expr> a = left.shape;
    const std::span<const Expr> b = right.shape;
    check(std::ranges::equal(a.first(batch), b.first(batch)), Status::InvalidShape,
          "the batch sizes differ");
    check(std::ranges::equal(a.last(depth), b.last(depth)), Status::InvalidShape,
          "the depths differ");
    Shape shape(a.begin(), a.end() - depth);
    shape.insert(shape.end(), b.begin() + batch, b.end() - depth);
    return {right.dtype, shape};
  }

  TensorType operator()(const prim::RowStatistic& /*statistic*/) {
    const Node& softmax = graph_[node_.operands.front()];
    invariant(is_online_softmax(softmax), "a statistic of no softmax");
    TensorType rows = graph_[softmax.operands.front()].type;
    rows.shape.resize(rows.shape.size() - softmax.as<prim::Contract>()->depth_axes);
    return rows;
  }

  template <prim::Control P>
  TensorType operator()(const P& /*primitive*/) {
    internal_error("a primitive of control is verified as one of tensors");
  }

 private:
  [[nodiscard]] const TensorType& operand(size_t position) const {
    return graph_[node_.operands.at(position)].type;
  }

  [[nodiscard]] Inspected inspect(size_t position) const {
    return {graph_, node_.operands.at(position)};
  }

  [[nodiscard]] std::string op_name() const { return impl::op_name(graph_, node_); }

  /// As in "add of f32[2] and i64[2]: the types differ".
  [[nodiscard]] std::string message(std::string_view problem) const {
    std::vector<std::string> types;
    for (const NodeId id : node_.operands) types.push_back(to_string(Inspected(graph_, id)));
    return fmt::format("{}{}{}: {}", op_name(), types.empty() ? "" : " of ", join(types, " and "),
                       problem);
  }

  [[noreturn]] void refuse(Status status, std::string_view problem) const {
    fail(status, "{}", message(problem));
  }

  template <class... Args>
  void check(bool condition, Status status, fmt::format_string<const Args&...> problem,
             const Args&... arguments) const {
    if (!condition) refuse(status, fmt::format(problem, arguments...));
  }

  void check_limits(const Shape& shape) const {
    check(std::ssize(shape) <= kMaxRank, Status::InvalidShape, "the rank {} is above {}",
          shape.size(), kMaxRank);
    double least_count = 1;
    for (const Expr& size : shape) {
      least_count *= static_cast<double>(std::max<int64_t>(size.bounds().min, 1));
    }
    check(least_count <= std::ldexp(1.0, kMaxElementsLog2), Status::InvalidShape,
          "the shape {} is too large: a value has at most 2^{} elements", shape, kMaxElementsLog2);
  }

  void check_axis(int axis, const Shape& shape) const {
    check(axis >= 0 && axis < std::ssize(shape), Status::InvalidArguments,
          "there is no axis {} in {}", axis, shape);
  }

  void check_same_shapes(size_t first) const {
    for (size_t position = first + 1; position < node_.operands.size(); ++position) {
      check(same_sizes(inspect(position), inspect(first)), Status::InvalidShape,
            "the shapes differ");
    }
  }

  void require_nonnegative(const Expr& expr, std::string_view problem) {
    Requirement requirement{expr, message(problem)};
    if (is_undecided(requirement)) requirements_.push_back(std::move(requirement));
  }

  Shape stated_shape() {
    const Shape& shape = node_.type.shape;
    check_limits(shape);
    for (const Expr& size : shape) {
      verify_symbols(graph_, size, {}, op_name());
      if (size.bounds().min < 0) {
        require_nonnegative(size, fmt::format("the size {} is negative", size));
      }
    }
    (void)contiguous_strides(shape);  // Refuses a count that is too complex.
    return shape;
  }

  /// Requires `expr` to be defined for every element of `domain`.
  void verify_expression(const Expr& expr, const Shape& domain) {
    verify_symbols(graph_, expr, domain, op_name());
    for (const Expr& divisor : doubtful_divisors(expr)) {
      const Expr count = element_count(domain);
      check(!divisor.has_indices(), Status::InvalidShape, "the divisor {} may not be positive",
            divisor);
      // A factor of the count is only 0 if the domain is empty.
      if (provably_nonnegative(divisor) && floor_mod(count, divisor) == 0) continue;
      require_nonnegative(max(divisor - 1, -count),
                          fmt::format("the divisor {} is not positive", divisor));
    }
  }

  /// Requires 0 <= coordinate < size for every element of `domain`.
  void require_inside(const Expr& coordinate, const Expr& size, const Shape& domain) {
    for (const Expr& slack : {coordinate, size - 1 - coordinate}) {
      if (provably_nonnegative(slack)) continue;
      const std::optional<Expr> least = lower_bound(slack);
      check(least.has_value(), Status::InvalidShape, "the coordinate {} has no known bounds",
            coordinate);
      // An empty domain reads nothing.
      require_nonnegative(max(least.value_or(0), -element_count(domain)),
                          fmt::format("the coordinate {} of {} leaves an axis of size {}",
                                      coordinate, domain, size));
    }
  }

  /// The rules that gather and scatter share. Operand 0 is the indexed tensor.
  void check_indexing(const std::vector<int>& axes, size_t first_index) {
    const Shape& indexed = operand(0).shape;
    check(axes.size() == indexed.size(), Status::InvalidShape, "it names {} axes", axes.size());
    const size_t index_count = node_.operands.size() - first_index;
    const auto wanted = static_cast<size_t>(std::ranges::count(axes, prim::kIndexed));
    check(index_count > 0 && index_count == wanted, Status::InvalidArguments,
          "it has {} indices for {} indexed axes, and needs at least one", index_count, wanted);
    for (size_t position = first_index; position < node_.operands.size(); ++position) {
      check(operand(position).dtype == DType::I64, Status::InvalidDataType, "indices must be i64");
    }
    check_same_shapes(1);
    const Shape& domain = operand(1).shape;
    const Index index = identity_index(domain);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis] == prim::kIndexed) continue;
      check_axis(axes[axis], domain);
      require_inside(index[axes[axis]], indexed[axis], domain);
    }
  }

  const Graph& graph_;
  const Node& node_;
  std::vector<Requirement> requirements_;
};

}  // namespace

Verified verify(const Graph& graph, const Node& node) {
  if (graph.scopes().has_control()) {
    for (const NodeId id : node.operands) verify_visible(graph, id, op_name(graph, node));
  }
  return is_control(node) ? verify_control(graph, node) : Verifier(graph, node).run();
}

std::string op_name(const Graph& graph, const Node& node) {
  const std::string_view primitive = primitive_name(node);
  const std::string& label = graph.current_label();
  if (label.empty() || label == primitive) return std::string(primitive);
  return fmt::format("{}: {}", label, primitive);
}

void verify_visible(const Graph& graph, NodeId id, std::string_view user) {
  const std::string_view name = graph.name_of(id);  // It refuses a node that is not there.
  require(graph.scopes().is_visible(id), Status::InvalidGraph,
          "{}: '{}' belongs to a branch or a loop that has ended", user, name);
}

void verify_symbols(const Graph& graph, const Expr& expr, const Shape& shape,
                    std::string_view user) {
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (atom.kind == AtomKind::Size) {
      require(atom.slot < std::ssize(graph.sizes()) && graph.sizes()[atom.slot] == atom.symbol,
              Status::InvalidShape, "{}: the size {} belongs to another graph", user,
              atom.symbol.name);
      const std::optional<NodeId> definer = graph.scopes().definer_of(atom.slot);
      require(!definer || graph.scopes().is_visible(*definer), Status::InvalidShape,
              "{}: the size {} belongs to a branch or a loop that has ended", user,
              atom.symbol.name);
    } else if (atom.kind == AtomKind::Index) {
      require(atom.slot < std::ssize(shape) && shape[atom.slot] == atom.left, Status::InvalidShape,
              "{}: {} has an index i{} that is not an axis of {}", user, expr, atom.slot, shape);
    }
  });
}

bool is_undecided(const Requirement& requirement) {
  if (provably_nonnegative(requirement.nonnegative)) return false;
  require(!provably_lt(requirement.nonnegative, 0), Status::InvalidShape, "{}",
          requirement.message);
  return true;
}

}  // namespace frit::impl
