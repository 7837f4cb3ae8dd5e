#include "reference/primitives.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>
#include <variant>

#include "reference/evaluate.hpp"
#include "reference/scalar_ops.hpp"
#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

using Coordinates = std::span<const int64_t>;

int64_t position_of(Coordinates index, Coordinates shape) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position = (position * shape[axis]) + index[axis];
  }
  return position;
}

int64_t product(Coordinates sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

/// Of `count` elements of `a` from `a_start` on, and as many of `b`. Integers wrap.
Scalar sum_of_products(const HostTensor& a, int64_t a_start, const HostTensor& b, int64_t b_start,
                       int64_t count) {
  long double real = 0;
  uint64_t whole = 0;
  const bool is_real = is_float(a.dtype());
  for (int64_t k = 0; k < count; ++k) {
    const Scalar x = a.get(a_start + k);
    const Scalar y = b.get(b_start + k);
    if (is_real) {
      real += static_cast<long double>(x.to_double()) * y.to_double();
    } else {
      whole += x.bits() * y.bits();
    }
  }
  return is_real ? Scalar::from_double(a.dtype(), static_cast<double>(real))
                 : Scalar::from_bits(a.dtype(), whole);
}

/// Computes one node from its operands, with an overload for each primitive.
struct NodeEvaluator {
  std::string_view name;
  std::span<const int64_t> sizes;
  std::span<const HostTensor> inputs;
  std::span<const HostTensor* const> operands;
  HostTensor& result;

  template <prim::Control P>
  void operator()(const P& /*primitive*/) const {
    internal_error("a node of control has no value of its own");
  }

  void operator()(const prim::Input& input) const { result = inputs[input.position]; }

  void operator()(const prim::Fill& fill) const {
    for (int64_t position = 0; position < result.element_count(); ++position) {
      result.set(position, fill.value);
    }
  }

  void operator()(const prim::Constant& constant) const {
    std::ranges::copy(*constant.data, result.bytes().begin());
  }

  void operator()(const prim::Iota& iota) const {
    for_each_index(result.shape(), [&](int64_t position, Coordinates index) {
      result.set(position, Scalar::from_int(DType::I64, impl::evaluate(iota.value, sizes, index)));
    });
  }

  void operator()(const prim::Map& map) const {
    std::vector<Scalar> elements(operands.size());
    for (int64_t position = 0; position < result.element_count(); ++position) {
      for (size_t k = 0; k < operands.size(); ++k) elements[k] = operands[k]->get(position);
      result.set(position, apply(map.op, elements, result.dtype()));
    }
  }

  void operator()(const prim::View& view) const {
    for_each_index(result.shape(), [&](int64_t position, Coordinates index) {
      if (const std::optional<int64_t> from = viewed_position(view, index)) {
        result.set(position, operands.front()->get(*from));
      } else if (view.fill) {
        result.set(position, *view.fill);
      } else {
        fail(Status::InvalidShape, "{}: element [{}] of the view lies outside its source, [{}]",
             name, join(index), join(operands.front()->shape()));
      }
    });
  }

  void operator()(const prim::Concat& concat) const {
    int64_t start = 0;
    std::vector<int64_t> target;
    for (const HostTensor* piece : operands) {
      for_each_index(piece->shape(), [&](int64_t position, Coordinates index) {
        target.assign(index.begin(), index.end());
        target[concat.axis] += start;
        result.set(position_of(target, result.shape()), piece->get(position));
      });
      start += piece->shape()[concat.axis];
    }
  }

  void operator()(const prim::Gather& gather) const {
    for_each_index(result.shape(), [&](int64_t position, Coordinates index) {
      const int64_t from = indexed_position(gather.axes, operands.subspan(1), position, index);
      result.set(position, operands.front()->get(from));
    });
  }

  void operator()(const prim::Scatter& scatter) const {
    result = *operands.front();
    const HostTensor& updates = *operands[1];
    const DType wide = compute_type(result.dtype());
    std::unordered_map<int64_t, Scalar> totals;  // Not yet rounded, by position in the result.
    for_each_index(updates.shape(), [&](int64_t position, Coordinates index) {
      const int64_t to = indexed_position(scatter.axes, operands.subspan(2), position, index);
      if (!scatter.combine) return result.set(to, updates.get(position));
      Scalar& total = totals.try_emplace(to, result.get(to).cast(wide)).first->second;
      total = apply(*scatter.combine, std::array{total, updates.get(position).cast(wide)}, wide);
    });
    for (const auto& [position, total] : totals) result.set(position, total.cast(result.dtype()));
  }

  void operator()(const prim::Reduce& reduction) const {
    const HostTensor& source = *operands.front();
    std::vector<int> kept_axes;
    std::vector<int64_t> reduced_shape;
    for (int axis = 0; axis < std::ssize(source.shape()); ++axis) {
      if (std::ranges::binary_search(reduction.axes, axis)) {
        reduced_shape.push_back(source.shape()[axis]);
      } else {
        kept_axes.push_back(axis);
      }
    }
    std::vector<int64_t> index(source.shape().size());
    std::vector<Scalar> elements;
    for_each_index(result.shape(), [&](int64_t position, Coordinates kept) {
      for (size_t k = 0; k < kept.size(); ++k) index[kept_axes[k]] = kept[k];
      elements.clear();
      for_each_index(reduced_shape, [&](int64_t /*position*/, Coordinates reduced) {
        for (size_t k = 0; k < reduced.size(); ++k) index[reduction.axes[k]] = reduced[k];
        elements.push_back(source.get(position_of(index, source.shape())));
      });
      result.set(position, reduce(reduction.reduction, elements, source.dtype()));
    });
  }

  void operator()(const prim::Scan& scan) const {
    const DType type = result.dtype();
    const Op step = info(scan.reduction).step.value();
    for_each_line(scan.axis, [&](Coordinates line) {
      Scalar total = identity(scan.reduction, type);
      long double wide = total.to_double();
      for (const int64_t position : line) {
        const Scalar element = operands.front()->get(position);
        if (is_float(type) && (step == Op::Add || step == Op::Mul)) {
          wide = step == Op::Add ? wide + element.to_double() : wide * element.to_double();
          total = Scalar::from_double(type, static_cast<double>(wide));
        } else {
          total = apply(step, std::array{total, element}, type);
        }
        result.set(position, total);
      }
    });
  }

  void operator()(const prim::Sort& sort) const {
    for_each_line(sort.axis, [&](Coordinates line) {
      std::vector<int64_t> order(line.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {},
                               [&](int64_t k) { return operands.front()->get(line[k]).to_int(); });
      for (size_t k = 0; k < line.size(); ++k)
        result.set(line[k], Scalar::from_int(DType::I64, order[k]));
    });
  }

  void operator()(const prim::Contract& contract) const {
    const HostTensor& left = *operands[0];
    const HostTensor& right = *operands[1];
    if (result.element_count() == 0) return;
    const int64_t batches = product(std::span(left.shape()).first(contract.batch_axes));
    const int64_t depth = product(std::span(left.shape()).last(contract.depth_axes));
    const auto own_axes = std::span(right.shape()).subspan(contract.batch_axes);
    const int64_t columns = product(own_axes.first(own_axes.size() - contract.depth_axes));
    const int64_t rows = result.element_count() / batches / columns;
    for (int64_t position = 0; position < result.element_count(); ++position) {
      const int64_t row = position / columns;
      const int64_t column = (row / rows * columns) + (position % columns);
      result.set(position, sum_of_products(left, row * depth, right, column * depth, depth));
    }
  }

  void operator()(const prim::RowStatistic& /*statistic*/) const {
    internal_error("the reference evaluates only a user's graph");
  }

  /// Calls `visit` with the positions of each line of the result along `axis`.
  void for_each_line(int axis, const std::function<void(Coordinates)>& visit) const {
    const int64_t stride = product(std::span(result.shape()).subspan(axis + 1));
    std::vector<int64_t> line(result.shape()[axis]);
    for_each_index(result.shape(), [&](int64_t position, Coordinates index) {
      if (index[axis] > 0) return;
      for (int64_t k = 0; k < std::ssize(line); ++k) line[k] = position + (k * stride);
      visit(line);
    });
  }

  /// Where a view reads its source, or nothing if it does not.
  [[nodiscard]] std::optional<int64_t> viewed_position(const prim::View& view,
                                                       Coordinates index) const {
    for (const Expr& condition : view.conditions) {
      if (impl::evaluate(condition, sizes, index) < 0) return std::nullopt;
    }
    const Coordinates shape = operands.front()->shape();
    int64_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t coordinate = impl::evaluate(view.map[axis], sizes, index);
      if (coordinate < 0 || coordinate >= shape[axis]) return std::nullopt;
      position = (position * shape[axis]) + coordinate;
    }
    return position;
  }

  /// The place in the first operand that a gather reads, or a scatter writes, for one element.
  [[nodiscard]] int64_t indexed_position(std::span<const int> axes,
                                         std::span<const HostTensor* const> indices,
                                         int64_t element, Coordinates index) const {
    const Coordinates shape = operands.front()->shape();
    size_t next = 0;
    int64_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t coordinate =
          axes[axis] == prim::kIndexed ? indices[next++]->get(element).to_int() : index[axes[axis]];
      require(coordinate >= 0 && coordinate < shape[axis], Status::InvalidArguments,
              "{}: index {} is out of range for axis {}, of size {}", name, coordinate, axis,
              shape[axis]);
      position = (position * shape[axis]) + coordinate;
    }
    return position;
  }
};

}  // namespace

HostTensor evaluate_node(const Graph& graph, NodeId id, std::span<const int64_t> sizes,
                         std::span<const HostTensor> inputs,
                         std::span<const HostTensor* const> operands) {
  const Node& node = graph[id];
  HostTensor result(node.type.dtype, evaluate_all(node.type.shape, sizes));
  std::visit(NodeEvaluator{graph.name_of(id), sizes, inputs, operands, result}, node.primitive);
  return result;
}

}  // namespace frit::impl::reference
