#include "ops/creation.hpp"

#include <algorithm>
#include <numbers>

#include "onnx/table.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

template <class Number>
Value vector_of(Graph& graph, const std::vector<Number>& numbers, DType type) {
  const auto bytes = std::as_bytes(std::span(numbers));
  return {graph, graph.constant({type, {std::ssize(numbers)}}, {bytes.begin(), bytes.end()})};
}

Values import_constant(Use& use) {
  Graph& graph = use.graph();
  if (const auto* tensor = use.find<TensorProto>("value")) return {constant_of(graph, *tensor)};
  if (const auto* number = use.find<int64_t>("value_int")) {
    return {full(graph, Scalar::from_int(DType::I64, *number), {})};
  }
  if (const auto* number = use.find<double>("value_float")) {
    return {full(graph, Scalar::from_double(DType::F32, *number), {})};
  }
  if (const auto* list = use.find<Integers>("value_ints")) {
    return {vector_of(graph, *list, DType::I64)};
  }
  if (const auto* list = use.find<std::vector<double>>("value_floats")) {
    return {vector_of(graph, std::vector<float>(list->begin(), list->end()), DType::F32)};
  }
  use.require_all_read();
  fail(Status::InvalidGraphOp, "it has no value");
}

Values import_constant_of_shape(Use& use) {
  const auto* tensor = use.find<TensorProto>("value");
  const Scalar value = tensor == nullptr ? Scalar::from_int(DType::F32, 0)
                                         : use.number(constant_of(use.graph(), *tensor));
  return {full(use.graph(), value, use.sizes(use[0]))};
}

/// 0, 1, ..., `count` - 1.
Value counting(Graph& graph, const Expr& count, DType type) {
  return cast(arange(graph, 0, count, 1), type);
}

/// `ceil((limit - start) / delta)` or 0, for i64 or f64 operands. It is -1 for a `delta` of 0.
Value range_count(Value start, Value limit, Value delta) {
  const Value count = is_float(start.dtype())
                          ? cast(map(Op::Ceil, {(limit - start) / delta}), DType::I64)
                          : -floor_div(start - limit, delta);
  return select(equals(delta, 0), constant(count, -1), map(Op::Max, {count, constant(count, 0)}));
}

Values import_range(Use& use) {
  use.ignore({"stash_type"});
  const DType type = use[0].dtype();
  const auto is_known = [&](Value operand) { return use.is_known(operand); };
  if (is_integer(type) && std::ranges::all_of(use.operands(), is_known)) {
    return {cast(arange(use.graph(), use.size(use[0]), use.size(use[1]), use.size(use[2])), type)};
  }
  const auto operand = [&](size_t position, DType as) {
    return cast(reshape(use[position], {}), as);
  };
  const DType wide = is_integer(type) ? DType::I64 : DType::F64;
  const Expr count = use.size(range_count(operand(0, wide), operand(1, wide), operand(2, wide)));
  require_nonnegative(use.graph(), count, "its step is 0");
  const DType computed = compute_type(type);
  const Value steps = counting(use.graph(), max(count, 0), computed);
  return {cast(operand(0, computed) + (steps * operand(2, computed)), type)};
}

Values import_eye_like(Use& use) {
  const Value x = use.ranked(0, 2, 2);
  const Value ones =
      full(use.graph(), Scalar::from_int(use.type("dtype").value_or(x.dtype()), 1), x.shape());
  const int64_t offset = use.integer("k", 0);
  return {tril(triu(ones, offset), offset)};
}

Values import_one_hot(Use& use) {
  const Value levels = use.ranked(2, 1, 1);
  const Expr depth =
      is_integer(use[1].dtype()) ? use.size(use[1]) : use.number(use[1]).cast(DType::I64).to_int();
  const int axis = resolve_axis(use.integer("axis", -1), use[0].rank() + 1);
  const Value given = unsqueeze(cast(use[0], DType::I64), {axis});
  const Value hot = select(given < 0, given + full(use.graph(), depth, DType::I64, {}), given);
  Shape shape = given.shape();
  shape[axis] = depth;
  const Value positions = coordinates_along(use.graph(), shape, axis);
  return {select(map(Op::Eq, {hot, positions}), pick(levels, 0, 1), pick(levels, 0, 0))};
}

/// The window `weights[0] + weights[1] * cos(x) + weights[2] * cos(2x) + ...` over one period.
Values cosine_window(Use& use, std::initializer_list<double> weights) {
  const Expr size = use.size(use[0]);
  require_nonnegative(use.graph(), size, fmt::format("the size {} is negative", size));
  const Expr period = use.flag("periodic", true) ? size : size - 1;
  const Value angle = counting(use.graph(), size, DType::F64) * (2 * std::numbers::pi) /
                      full(use.graph(), period, DType::F64, {});
  Value window = constant(angle, 0);
  for (double multiple = 0; const double weight : weights) {
    window = window + (map(Op::Cos, {angle * multiple++}) * weight);
  }
  return {cast(window, use.type("output_datatype").value_or(DType::F32))};
}

Values import_blackman_window(Use& use) {
  return cosine_window(use, {0.42, -0.5, 0.08});
}

Values import_hamming_window(Use& use) {
  const double usual = use.opset() < 29 ? 25.0 / 46 : 0.54;
  return cosine_window(use, {use.real("alpha", usual), -use.real("beta", 1 - usual)});
}

Values import_hann_window(Use& use) {
  return cosine_window(use, {0.5, -0.5});
}

}  // namespace

OpRows creation_ops() {
  return {
      {"BlackmanWindow", 1, import_blackman_window},
      {"Constant", 0, import_constant, "Not sparse"},
      {"ConstantOfShape", 1, import_constant_of_shape},
      {"EyeLike", 1, import_eye_like},
      {"HammingWindow", 1, import_hamming_window},
      {"HannWindow", 1, import_hann_window},
      {"OneHot", 3, import_one_hot},
      {"Range", 3, import_range},
  };
}

}  // namespace frit::impl::onnx
