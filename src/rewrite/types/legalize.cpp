#include "rewrite/types/legalize.hpp"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "rewrite/types/carriers.hpp"
#include "rewrite/types/complex_math.hpp"
#include "rewrite/types/memory.hpp"

namespace frit::impl {
namespace legalize {
namespace {

using ops::Value;

Scalar carried_part(Scalar value, size_t part) {
  if (!is_complex(value.type())) return carried(value);
  return part == 0 ? value.real() : value.imaginary();
}

/// `primitive` with any constant in it replaced by the carrier of one part.
Primitive for_part(Primitive primitive, size_t part) {
  if (auto* fill = std::get_if<prim::Fill>(&primitive)) {
    fill->value = carried_part(fill->value, part);
  }
  if (auto* view = std::get_if<prim::View>(&primitive); view != nullptr && view->fill) {
    view->fill = carried_part(*view->fill, part);
  }
  return primitive;
}

Complex widened(const Parts& parts) {
  return {widen(parts.front()), widen(parts.back())};
}

Parts rounded(const Complex& z, DType type) {
  return {cast(z.real, real_type(type)), cast(z.imaginary, real_type(type))};
}

Parts convert(const Parts& parts, DType from, DType to) {
  const Value real = to_number(parts.front(), from);
  if (is_complex(to)) {
    const DType part = real_type(to);
    return {cast(real, part),
            is_complex(from) ? cast(parts.back(), part)
                             : ops::full(real.graph(), Scalar::from_int(part, 0), real.shape())};
  }
  if (is_complex(from) && to == DType::Bool) return {cast(real, to) | cast(parts.back(), to)};
  return {from_number(real, to)};
}

class Legalizer {
 public:
  explicit Legalizer(const Graph& source) : source_(source), parts_(source.node_count()) {}

  Graph run() && {
    for (const SizeSymbol& symbol : source_.sizes()) result_.add_size(symbol);
    for (const auto& [nonnegative, message] : source_.requirements()) {
      result_.add_requirement(nonnegative, message);
    }
    const std::vector<bool> live = source_.live_nodes();
    for (NodeId id = 0; id < source_.node_count(); ++id) {
      if (!live[id] && !source_[id].is<prim::Input>()) continue;
      result_.set_label(source_.label(id));
      parts_[id] = translate(source_[id]);
    }
    for (const GraphOutput& output : source_.outputs()) add_output(output);
    return std::move(result_);
  }

 private:
  Parts translate(const Node& node) {
    if (const auto* input = node.as<prim::Input>()) return add_input(input->position, node.type);
    if (node.is<prim::Constant>()) {
      const auto memory = MemoryView::for_reading(node.type, contiguous_strides(node.type.shape));
      return memory.unpack({result_, result_.add(node.primitive, {}, memory.type())});
    }
    if (const auto* map = node.as<prim::Map>()) return translate_map(map->op, node);
    const auto* reduce = node.as<prim::Reduce>();
    if (reduce != nullptr && reduce->reduction == Reduction::Product &&
        is_complex(node.type.dtype)) {
      return rounded(product(widened(operand(node, 0)), reduce->axes), node.type.dtype);
    }
    return part_by_part(node);
  }

  Parts translate_map(Op op, const Node& node) {
    const Parts& first = operand(node, 0);
    const DType from = source_[node.operands.front()].type.dtype;
    const DType to = node.type.dtype;
    if (op == Op::Cast) return convert(first, from, to);
    if (op == Op::Bitcast) return {from_bits(to_bits(first.front(), from), to)};
    if (op == Op::Complex) return {first.front(), operand(node, 1).front()};
    // The first operand of a select is its condition.
    return is_complex(from) ? translate_complex(op, node) : part_by_part(node);
  }

  Parts translate_complex(Op op, const Node& node) {
    const Parts& first = operand(node, 0);
    if (op == Op::Real) return {first.front()};
    if (op == Op::Imag) return {first.back()};
    if (op == Op::Abs) return {cast(modulus(widened(first)), node.type.dtype)};
    if (op == Op::Eq || op == Op::Ne) {
      const Parts& second = operand(node, 1);
      const Value real = ops::map(op, {first.front(), second.front()});
      const Value imaginary = ops::map(op, {first.back(), second.back()});
      return {op == Op::Eq ? real & imaginary : real | imaginary};
    }
    std::vector<Complex> operands;
    for (const NodeId id : node.operands) operands.push_back(widened(parts_[id]));
    return rounded(legalize::apply(op, operands), node.type.dtype);
  }

  /// Copies the node once for each part. Conditions and indices serve both.
  Parts part_by_part(const Node& node) {
    const TensorType type{carrier_type(node.type.dtype), node.type.shape};
    Parts parts;
    const size_t count = is_complex(node.type.dtype) ? 2 : 1;
    for (size_t part = 0; part < count; ++part) {
      std::vector<NodeId> operands;
      for (const NodeId id : node.operands) {
        operands.push_back((part == 0 ? parts_[id].front() : parts_[id].back()).id());
      }
      parts.emplace_back(result_, result_.add(for_part(node.primitive, part), operands, type));
    }
    return parts;
  }

  Parts add_input(int position, const TensorType& type) {
    GraphInput input = source_.inputs()[position];
    const auto update = std::ranges::find(source_.outputs(), position, &GraphOutput::reuses);
    const MemoryView memory = update == source_.outputs().end()
                                  ? MemoryView::for_reading(type, input.strides)
                                  : MemoryView::for_writing(update->name, type, input.strides);
    input.strides = memory.strides();
    input.is_scalar = input.is_scalar && is_kernel_type(type.dtype);
    return memory.unpack({result_, result_.add_input(std::move(input), memory.type())});
  }

  void add_output(const GraphOutput& output) {
    const auto memory =
        MemoryView::for_writing(output.name, source_[output.node].type, output.strides);
    result_.set_label(source_.label(output.node));
    const NodeId stored = memory.pack(parts_[output.node]).id();
    if (output.reuses) {
      result_.add_update(output.name, stored, result_.inputs()[*output.reuses].node);
    } else {
      result_.add_output(output.name, stored, memory.strides());
    }
  }

  [[nodiscard]] const Parts& operand(const Node& node, size_t position) const {
    return parts_[node.operands[position]];
  }

  const Graph& source_;
  Graph result_;
  std::vector<Parts> parts_;  ///< By node of the source.
};

}  // namespace
}  // namespace legalize

Graph legalize_types(Graph graph) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!is_kernel_type(graph[id].type.dtype)) return legalize::Legalizer(graph).run();
  }
  return graph;
}

}  // namespace frit::impl
