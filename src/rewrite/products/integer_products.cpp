// With the bytes a and b, and their zero points p and q,
//
//     sum((a - p) * (b - q)) = sum(a * b) - p * sum(b - q) - q * sum(a)
//
// Integers wrap, so the right side is exact whenever the left side fits an i32. For constant
// weights b, fusion folds the sum of b - q ahead of all runs.
#include "rewrite/products/integer_products.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "graph/constants.hpp"
#include "graph/product_sizes.hpp"
#include "graph/rebuild.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "rewrite/products/chained.hpp"
#include "rewrite/products/dequantized.hpp"
#include "rewrite/products/requantize.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace products {
namespace {

using ops::Value;

struct Product {
  prim::Contract axes;
  std::array<Dequantized, 2> factors;

  [[nodiscard]] Graph& graph() const { return factors[0].bytes.source.graph(); }
  /// The shape of a factor without the depth, and the depth.
  [[nodiscard]] Shape lines(int side) const {
    const Shape shape = factors.at(side).shape();
    return {shape.begin(), shape.end() - axes.depth_axes};
  }
  [[nodiscard]] Shape depth() const {
    const Shape shape = factors[0].shape();
    return {shape.end() - axes.depth_axes, shape.end()};
  }

  [[nodiscard]] Shape shape() const {
    Shape all = lines(0);
    const Shape right = lines(1);
    all.insert(all.end(), right.begin() + axes.batch_axes, right.end());
    return all;
  }

  /// The line of a factor that each element of the result is summed from.
  [[nodiscard]] Index line_in_result(int side) const {
    Index index = identity_index(shape());
    const auto columns = index.begin() + std::ssize(lines(0));
    index.erase(side == 0 ? columns : index.begin() + axes.batch_axes,
                side == 0 ? index.end() : columns);
    return index;
  }

  /// A parameter of a factor, or a value for each of its lines, at each element of the result.
  [[nodiscard]] Value in_result(int side, const Parameter& parameter) const {
    return parameter.at(shape(), line_in_result(side));
  }
  [[nodiscard]] Value in_result(int side, Value by_line) const {
    return ops::view(by_line, shape(), line_in_result(side));
  }
  [[nodiscard]] Value zero_points(int side) const {
    return factors.at(side).zero_point.at(lines(side), identity_index(lines(side)));
  }
};

bool has_parameters_along_depth(const Product& product, int side) {
  const auto varies = [&](const Parameter& parameter) {
    return std::ranges::any_of(parameter.map, [&](const Expr& coordinate) {
      return coordinate.has_indices() &&
             index_slots(coordinate).back() >= std::ssize(product.lines(side));
    });
  };
  const Dequantized& factor = product.factors.at(side);
  return varies(factor.zero_point) || std::ranges::any_of(factor.scales, varies);
}

/// The types of bytes that the target multiplies, for the left and the right factor.
std::vector<std::array<DType, 2>> native_types(const Target& target) {
  std::vector<std::array<DType, 2>> types;
  const auto add = [&](DType a, DType b) {
    if (is_integer(a) && bit_width(a) == 8) types.insert(types.end(), {{a, b}, {b, a}});
  };
  for (const DotInstruction& each : target.dot_instructions) add(each.factors.a, each.factors.b);
  for (const MatrixInstruction& each : target.gpu.value_or(Gpu()).matrix_instructions)
    add(each.a, each.b);
  return types;
}

/// Gives the factors those of the target's types that leave the least to do in each run.
Product with_native_types(const Product& product, const Target& target,
                          std::array<bool, 2> is_constant) {
  const auto cost_of = [&](const std::array<DType, 2>& types) {
    double cost = 0;
    for (const int side : {0, 1}) {
      const Dequantized& own = product.factors.at(side);
      const bool changes = own.type() != types.at(side);
      const int64_t shift = changes ? (own.type() == DType::U8 ? -128 : 128) : 0;
      const bool has_zero_point =
          own.zero_points.min + shift != 0 || own.zero_points.max + shift != 0;
      // A zero point takes a pass over the other factor. A change of type joins one that exists.
      if (has_zero_point && !is_constant.at(1 - side)) {
        cost += estimate(element_count(product.factors.at(1 - side).shape()));
      }
      if (changes) cost += is_constant.at(side) ? 0.25 : 0.5;
    }
    return cost;
  };
  const std::vector<std::array<DType, 2>> candidates = native_types(target);
  if (candidates.empty()) return product;
  const auto [left, right] = std::ranges::min(candidates, {}, cost_of);
  return {product.axes, {product.factors[0].with_type(left), product.factors[1].with_type(right)}};
}

/// The sums of the products of the differences, modulo 2^32. With `keeps_right`, the right factor
/// keeps its zero point, which spares the sums of the left one.
Value wrapped_sums(const Product& product, bool keeps_right) {
  const auto& [left, right] = product.factors;
  const Value a = cast(left.stored(), DType::I32);
  Value b = cast(right.stored(), DType::I32);
  const bool moves_right = right.has_zero_point() && !keeps_right;
  if (right.has_zero_point() && keeps_right)
    b = b - right.zero_point.at(b.shape(), identity_index(b.shape()));
  const auto sums_of = [&](Value x) {
    return reduce(Reduction::Sum, x, ops::axis_range(x.rank() - product.axes.depth_axes, x.rank()));
  };
  // These come first, so that it is the contraction that joins the kernel of what follows.
  std::vector<Value> excess;
  if (moves_right) {
    excess.push_back(product.in_result(1, right.zero_point) * product.in_result(0, sums_of(a)));
  }
  if (left.has_zero_point()) {
    Value sums = sums_of(b);
    if (moves_right) {
      sums = sums - (product.zero_points(1) *
                     ops::full(product.graph(), element_count(product.depth()), DType::I32, {}));
    }
    excess.push_back(left.zero_point.source.rank() == 0
                         ? product.in_result(1, sums * left.zero_point.source)
                         : product.in_result(0, left.zero_point) * product.in_result(1, sums));
  }
  Value sums(product.graph(), product.graph().add(product.axes, {a.id(), b.id()}));
  for (const Value part : excess) sums = sums - part;
  return sums;
}

/// The same product with its depth cut into blocks of at most `length`, which are a new first axis.
std::optional<Product> in_blocks(const Product& product, int64_t length) {
  const Expr depth = element_count(product.depth());
  const Expr count = ceil_div(depth, length);
  Product cut{{product.axes.batch_axes + 1, 1}, product.factors};
  for (const int side : {0, 1}) {
    Shape shape = product.lines(side);
    shape.insert(shape.begin(), count);
    shape.push_back(min(depth, length));
    const Index index = identity_index(shape);
    const Expr position = (index.front() * length) + index.back();
    prim::View view{{index.begin() + 1, index.end() - 1}, Scalar(), {depth - 1 - position}};
    std::ranges::copy(unflatten(position, product.depth()), std::back_inserter(view.map));
    const std::optional<Dequantized> factor = product.factors.at(side).viewed({shape, view});
    if (!factor) return std::nullopt;
    cut.factors.at(side) = *factor;
  }
  return cut;
}

/// The true sums, as i32 or as i64.
std::optional<Value> exact_sums(const Product& product, bool keeps_right) {
  const int64_t greatest =
      product.factors[0].greatest_difference() * product.factors[1].greatest_difference();
  const int64_t longest = Scalar::highest(DType::I32).to_int() / greatest;
  if (provably_le(element_count(product.depth()), longest))
    return wrapped_sums(product, keeps_right);
  const std::optional<Product> cut =
      in_blocks(product, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(longest))));
  if (!cut) return std::nullopt;
  return reduce(Reduction::Sum, cast(wrapped_sums(*cut, keeps_right), DType::I64), {0});
}

/// Scales of one number are multiplied together first, and then with those of the columns, so that
/// little is left to do for each element.
Value scaled(const Product& product, Value sums) {
  std::vector<std::pair<int, Parameter>> scales;
  std::optional<Value> common;
  for (const int side : {1, 0}) {
    for (const Parameter& scale : product.factors.at(side).scales) {
      if (std::ranges::any_of(scale.map, &Expr::has_indices)) {
        scales.emplace_back(side, scale);
      } else {
        common = common ? *common * scale.at({}, {}) : scale.at({}, {});
      }
    }
  }
  if (common && scales.empty()) return sums * *common;
  if (common) scales.front().second.source = scales.front().second.source * *common;
  // Scales that cancel must meet before either meets the sums.
  std::optional<Value> all;
  for (const auto& [side, scale] : scales) {
    all = all ? *all * product.in_result(side, scale) : product.in_result(side, scale);
  }
  return all ? sums * *all : sums;
}

/// What replaces the contraction `sums`, if both of its factors are dequantised bytes.
std::optional<Value> in_integers(Value sums, const Target& target,
                                 std::array<bool, 2> is_constant) {
  const DType type = sums.dtype();
  const ProductSizes sizes = product_sizes(sums.graph(), sums.graph()[sums.id()]);
  if ((type != DType::I32 && !is_float(type)) || sizes.depth < kLeastNarrowDepth)
    return std::nullopt;
  const std::optional<Dequantized> left = find_dequantized(operand_of(sums, 0));
  const std::optional<Dequantized> right =
      left ? find_dequantized(operand_of(sums, 1)) : std::nullopt;
  if (!left || !right) return std::nullopt;
  Product product{std::get<prim::Contract>(sums.graph()[sums.id()].primitive), {*left, *right}};
  if (has_parameters_along_depth(product, 0) || has_parameters_along_depth(product, 1)) {
    return std::nullopt;
  }
  const bool is_depthwise = sizes.is_depthwise();
  if (!is_depthwise) {
    product = with_native_types(product, target, is_constant);
  } else if (is_constant[1]) {
    // A u8 widens to a word for free.
    product.factors[0] = product.factors[0].with_type(DType::U8);
  }
  if (type == DType::I32) return wrapped_sums(product, is_depthwise);
  const std::optional<Value> exact = exact_sums(product, is_depthwise);
  return exact ? std::optional(scaled(product, cast(*exact, type))) : std::nullopt;
}

}  // namespace
}  // namespace products

Graph multiply_in_integers(Graph graph, const Target& target, AccumulationMode mode,
                           std::span<const int> frozen) {
  using namespace products;
  bool has_bytes = false;
  bool contracts = false;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    has_bytes |= graph[id].type.dtype == DType::U8 || graph[id].type.dtype == DType::I8;
    contracts |= graph[id].is<prim::Contract>();
  }
  if (!has_bytes || !contracts || mode == AccumulationMode::F32) return graph;

  const std::vector<bool> is_constant = find_constants(graph, frozen);
  const std::vector<bool> is_chained = find_chained(graph);
  // By node: whether it follows from a float sum that is now taken in integers, with no rounding to
  // an integer in between. The graph leaves the last place of such a value open.
  std::vector<bool> is_inexact(graph.node_count());
  const auto rewrite = [&](Graph& result, NodeId id,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    const Node& node = graph[id];
    if (node.operands.empty()) return std::nullopt;
    const ops::Value copy(
        result, result.add(node.primitive, {operands.begin(), operands.end()}, node.type));
    const bool has_inexact_operand =
        std::ranges::any_of(node.operands, [&](NodeId operand) { return is_inexact[operand]; });
    std::optional<ops::Value> better;
    if (node.is<prim::Contract>() && !is_chained[id] && result[copy.id()].is<prim::Contract>()) {
      better =
          in_integers(copy, target, {is_constant[node.operands[0]], is_constant[node.operands[1]]});
      is_inexact[id] = better && is_float(node.type.dtype);
    } else if (op_of(copy) == Op::Round) {
      if (has_inexact_operand) better = round_product_by_reciprocal(copy);
    } else {
      better = node.is<prim::Reduce>() ? take_maximum_of_integers(copy)
                                       : round_to_bytes_by_addition(copy);
      is_inexact[id] = has_inexact_operand && is_float(node.type.dtype) &&
                       (node.is<prim::Map>() || node.is<prim::View>());
    }
    return better.value_or(copy).id();
  };
  return rebuild_with_same_requirements(graph, rewrite);
}

}  // namespace frit::impl
