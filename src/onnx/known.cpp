#include "onnx/known.hpp"

#include <algorithm>
#include <array>

#include "ops/creation.hpp"
#include "support/error.hpp"

namespace frit::impl::onnx {
namespace {

constexpr int64_t kMaxFoldedElements = 16;
constexpr int64_t kMaxWork = 4'000'000;

std::optional<int64_t> small_count(const Shape& shape) {
  if (!std::ranges::all_of(shape, &Expr::is_constant)) return std::nullopt;
  const int64_t count = element_count(shape).constant_term();
  return count <= Known::kMaxElements ? std::optional(count) : std::nullopt;
}

/// One element of a node whose operands are known, for each primitive.
class ElementRule {
 public:
  ElementRule(Graph& graph, const Node& node, std::span<const Elements* const> operands,
              int64_t position)
      : graph_(graph),
        node_(node),
        operands_(operands),
        position_(position),
        index_(unflatten(position, node.type.shape)) {}

  Element operator()(const prim::Fill& fill) const { return fill.value; }

  Element operator()(const prim::Constant& constant) const {
    return Scalar::load(node_.type.dtype, constant.data->data(), position_);
  }

  Element operator()(const prim::Iota& iota) const {
    return to_element(substitute_indices(iota.value, index_), DType::I64);
  }

  Element operator()(const prim::Map& map) const {
    Elements operands;
    for (const Elements* operand : operands_) operands.push_back(operand->at(position_));
    const DType type = graph_[node_.operands.front()].type.dtype;
    return apply_op(graph_, map.op, operands, type, node_.type.dtype);
  }

  Element operator()(const prim::View& view) const {
    for (const Expr& condition : compose(view.conditions, index_)) {
      if (number(condition) < 0) return view.fill.value();
    }
    return read(0, compose(view.map, index_), view.fill);
  }

  Element operator()(const prim::Concat& concat) const {
    Index index = index_;
    size_t part = 0;
    for (; number(index[concat.axis] - shape_of(part)[concat.axis]) >= 0; ++part) {
      index[concat.axis] = index[concat.axis] - shape_of(part)[concat.axis];
    }
    return read(part, index, std::nullopt);
  }

  Element operator()(const prim::Gather& gather) const {
    std::vector<Expr> loaded;
    for (const Elements* index : operands_.subspan(1)) {
      loaded.push_back(to_expr(index->at(position_)));
    }
    return read(0, indexed_coordinates(gather.axes, index_, loaded), std::nullopt);
  }

  /// Only of integers, whose result does not depend on the order.
  Element operator()(const prim::Reduce& reduce) const {
    const std::optional<Op> step = info(reduce.reduction).step;
    const DType type = node_.type.dtype;
    if (!step || (!is_integer(type) && type != DType::Bool)) throw Unknowable();
    Shape reduced;
    for (const int axis : reduce.axes) reduced.push_back(shape_of(0)[axis]);
    std::optional<Element> total;
    for (int64_t inner = 0; inner < number(element_count(reduced)); ++inner) {
      Index index = index_;
      for (size_t k = 0; const Expr& coordinate : unflatten(inner, reduced)) {
        index.insert(index.begin() + reduce.axes[k++], coordinate);
      }
      const Element element = read(0, index, std::nullopt);
      total = total ? apply_op(graph_, *step, std::array{*total, element}, type, type) : element;
    }
    return total.value_or(identity(reduce.reduction, type));
  }

  template <class Other>
  Element operator()(const Other& /*primitive*/) const {
    throw Unknowable();
  }

 private:
  static int64_t number(const Expr& value) {
    if (!value.is_constant()) throw Unknowable();
    return value.constant_term();
  }

  [[nodiscard]] const Shape& shape_of(size_t operand) const {
    return graph_[node_.operands.at(operand)].type.shape;
  }

  [[nodiscard]] Element read(size_t operand, const Index& index,
                             const std::optional<Scalar>& outside) const {
    const Shape& shape = shape_of(operand);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (number(index[axis]) >= 0 && number(index[axis]) < number(shape[axis])) continue;
      if (!outside) throw Unknowable();
      return *outside;
    }
    return operands_[operand]->at(number(flatten(index, shape)));
  }

  Graph& graph_;
  const Node& node_;
  std::span<const Elements* const> operands_;
  int64_t position_;
  Index index_;
};

std::optional<Elements> evaluate_node(Graph& graph, const Node& node,
                                      std::span<const Elements* const> operands) {
  if (std::ranges::count(operands, nullptr) > 0) return std::nullopt;
  Elements elements;
  try {
    const int64_t count = small_count(node.type.shape).value();
    for (int64_t position = 0; position < count; ++position) {
      elements.push_back(std::visit(ElementRule(graph, node, operands, position), node.primitive));
    }
  } catch (const Unknowable&) {
    return std::nullopt;
  } catch (const Error&) {  // A size overflowed, where the op itself would wrap.
    return std::nullopt;
  }
  return elements;
}

}  // namespace

bool Known::is_candidate(NodeId id) {
  while (candidates_.size() <= id) {
    const Node& node = graph_[static_cast<NodeId>(candidates_.size())];
    candidates_.push_back(
        !node.is<prim::Input>() && !is_control(node) && small_count(node.type.shape) &&
        std::ranges::all_of(node.operands, [&](NodeId operand) { return candidates_[operand]; }));
  }
  return candidates_[id];
}

void Known::forget_from(NodeId first) {
  for (; candidates_.size() > first; candidates_.pop_back()) {
    evaluated_.erase(static_cast<NodeId>(candidates_.size() - 1));
  }
}

const Elements* Known::find(NodeId id) {
  if (!is_candidate(id)) return nullptr;
  const auto result_of = [&](NodeId done) {
    const std::optional<Elements>& elements = evaluated_.at(done);
    return elements ? &*elements : nullptr;
  };
  // A chain of nodes may be longer than the stack allows for recursion.
  for (std::vector<NodeId> pending{id}; !pending.empty();) {
    const NodeId next = pending.back();
    const Node& node = graph_[next];
    std::vector<const Elements*> operands;
    for (const NodeId operand : node.operands) {
      if (evaluated_.contains(operand)) {
        operands.push_back(result_of(operand));
      } else {
        pending.push_back(operand);
      }
    }
    if (operands.size() < node.operands.size()) continue;
    if (!evaluated_.contains(next)) {
      work_ += small_count(node.type.shape).value();
      for (const Elements* operand : operands) work_ += operand ? std::ssize(*operand) : 0;
      evaluated_[next] = work_ > kMaxWork ? std::nullopt : evaluate_node(graph_, node, operands);
    }
    pending.pop_back();
  }
  return result_of(id);
}

ops::Value Known::simplest(ops::Value value) {
  const Shape shape = value.shape();
  const int64_t count = small_count(shape).value_or(0);
  const Elements* elements = count > 0 && count <= kMaxFoldedElements ? find(value.id()) : nullptr;
  if (elements == nullptr) return value;
  Graph& graph = value.graph();
  if (std::holds_alternative<Fraction>(elements->front())) return value;
  if (std::ranges::count(*elements, elements->front()) == count) {
    const auto* number = std::get_if<Scalar>(&elements->front());
    return number != nullptr ? ops::full(graph, *number, shape)
                             : ops::full(graph, to_expr(elements->front()), value.dtype(), shape);
  }
  if (graph[value.id()].is<prim::Constant>()) return value;
  std::vector<std::byte> data(byte_size(value.dtype(), count));
  for (int64_t position = 0; const Element& element : *elements) {
    if (!std::holds_alternative<Scalar>(element)) return value;
    std::get<Scalar>(element).store(data.data(), position++);
  }
  return {graph, graph.constant({value.dtype(), shape}, std::move(data))};
}

}  // namespace frit::impl::onnx
