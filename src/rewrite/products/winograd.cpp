#include "rewrite/products/winograd.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/constants.hpp"
#include "graph/rebuild.hpp"
#include "ops/elementwise.hpp"
#include "ops/sliding.hpp"
#include "ops/views.hpp"
#include "rewrite/products/sliding_view.hpp"
#include "rewrite/products/viewed.hpp"

namespace frit::impl {
namespace {

using ops::joined;
using ops::part_of;
using ops::Value;
using products::SlidingView;

constexpr int64_t kTaps = 3;

/// The axes of a convolution's left factor.
enum Axis : uint8_t { Group, Batch, Row, Column, Channel, RowTap, ColumnTap };

using Matrix = std::vector<std::vector<double>>;

/// F(side, 3) in one dimension: `side` results are `output * ((weights * g) . (input * d))`, for
/// the three taps g and the `side + 2` elements d.
struct Transforms {
  int64_t side = 0;
  Matrix input;
  Matrix weights;
  Matrix output;

  [[nodiscard]] int64_t points() const { return side + kTaps - 1; }
};

/// The coefficients of the product of (x - root), lowest first, padded to `count`.
std::vector<double> polynomial_with(std::span<const double> roots, size_t count) {
  std::vector<double> coefficients(count);
  coefficients[0] = 1;
  for (const double root : roots) {
    for (size_t power = count; power-- > 0;) {
      coefficients[power] =
          (power > 0 ? coefficients[power - 1] : 0) - (root * coefficients[power]);
    }
  }
  return coefficients;
}

/// The Toom-Cook construction: evaluate at some numbers and at infinity, and interpolate.
Transforms transforms_for(int64_t side) {
  // A number and its negative reciprocal lose fewer digits than the usual 2 and -2.
  constexpr std::array kNumbers{0.0, 1.0, -1.0, 0.5, -2.0};
  Transforms all{.side = side, .output = Matrix(side)};
  const std::span numbers = std::span(kNumbers).first(all.points() - 1);
  for (const double number : numbers) {
    std::vector others(numbers.begin(), numbers.end());
    std::erase(others, number);
    double scale = 1;
    for (const double other : others) scale /= number - other;
    all.input.push_back(polynomial_with(others, all.points()));
    all.weights.push_back({scale, scale * number, scale * number * number});
    for (int64_t result = 0; result < side; ++result)
      all.output[result].push_back(std::pow(number, result));
  }
  all.input.push_back(polynomial_with(numbers, all.points()));
  all.weights.push_back({0, 0, 1});
  for (int64_t result = 0; result < side; ++result)
    all.output[result].push_back(result + 1 == side ? 1 : 0);
  return all;
}

/// `matrix` along both axes of an image, as [rows, rows, columns, columns].
Value in_two_dimensions(Graph& graph, const Matrix& matrix) {
  std::vector<float> elements;
  for (const std::vector<double>& first : matrix) {
    for (const std::vector<double>& second : matrix) {
      for (const double a : first) {
        for (const double b : second) elements.push_back(static_cast<float>(a * b));
      }
    }
  }
  const int64_t rows = std::ssize(matrix);
  const int64_t columns = std::ssize(matrix.front());
  const auto bytes = std::as_bytes(std::span(elements));
  return {graph, graph.constant({DType::F32, {rows, rows, columns, columns}},
                                {bytes.begin(), bytes.end()})};
}

/// Whether the windows are 3 by 3 neighbours, of floats, in a single group.
bool has_plain_squares(const SlidingView& windows) {
  return windows.dilations == std::vector<int64_t>{1, 1} && windows.shape[Group] == 1 &&
         windows.shape[RowTap] == kTaps && windows.shape[ColumnTap] == kTaps &&
         is_float(windows.image.dtype());
}

/// The side of the fastest tiles, or none if the plain convolution is about as fast. Costs are in
/// multiply-adds of one element.
std::optional<int64_t> choose_side(const SlidingView& windows, const Expr& outputs,
                                   const Target& target) {
  const WinogradTuning& rates = target.tuning.winograd.value();
  const auto size = [&](Axis axis) { return estimate(windows.shape[axis]); };
  const double channels = size(Channel);
  const double filters = estimate(outputs);
  const WordFactors factors{windows.image.dtype(), windows.image.dtype()};
  if (target.find_tile_dot(factors) != nullptr) return std::nullopt;
  const DotInstruction* narrow = target.find_vector_dot(factors);
  const double each = narrow == nullptr ? 1 : narrow->cost / factors.per_word();
  double least = rates.most_share * each * size(Batch) * size(Row) * size(Column) * kTaps * kTaps *
                 channels * filters;
  std::optional<int64_t> best;
  for (const int64_t side : {2, 4}) {
    const auto results = static_cast<double>(side * side);
    const auto points = static_cast<double>((side + kTaps - 1) * (side + kTaps - 1));
    const double tiles = size(Batch) * estimate(ceil_div(windows.shape[Row], side) *
                                                ceil_div(windows.shape[Column], side));
    const double transforms = (channels * (points + rates.transformed_cost)) +
                              (filters * (results + rates.transformed_cost));
    const double cost =
        points * ((tiles * transforms) + ((tiles + rates.weight_cost) * channels * filters));
    if (cost >= least) continue;
    least = cost;
    best = side;
  }
  return best;
}

/// [batch, tile rows, tile columns, channels, points, points]. Tiles that pass the last window are
/// padded.
Value tiles_of(const SlidingView& windows, const Transforms& transforms) {
  const Shape& whole = windows.shape;
  const int64_t side = transforms.side;
  const Shape shape{whole[Batch],   ceil_div(whole[Row], side), ceil_div(whole[Column], side),
                    whole[Channel], transforms.points(),        transforms.points()};
  const Index index = identity_index(shape);
  const Expr row = (index[1] * side) + index[4];
  const Expr column = (index[2] * side) + index[5];
  const Index place{0, index[0], row, column, index[3], 0, 0};
  prim::View view{compose(windows.view.map, place),
                  windows.view.fill.value_or(Scalar::from_int(windows.image.dtype(), 0)),
                  compose(windows.view.conditions, place)};
  view.conditions.push_back(whole[Row] + kTaps - 2 - row);
  view.conditions.push_back(whole[Column] + kTaps - 2 - column);
  return cast(products::apply({shape, view}, windows.image), DType::F32);
}

/// Applies `matrix` to the last two axes of `x`, before which come the batch, the two axes of the
/// tiles, and the channels. In the result, the channels are last.
Value transformed(Value x, const Matrix& matrix) {
  const Value both = in_two_dimensions(x.graph(), matrix);
  const Value left = ops::broadcast(both, joined({part_of(x.shape(), 0, 3), both.shape()}));
  return {x.graph(),
          x.graph().add(prim::Contract{.batch_axes = 3, .depth_axes = 2}, {left.id(), x.id()})};
}

/// `weights` is [1, outputs, channels, taps, taps].
Value convolved(const SlidingView& windows, Value weights, const Transforms& transforms) {
  Graph& graph = weights.graph();
  const auto product = [&](Value left, Value right, prim::Contract axes) {
    return Value(graph, graph.add(axes, {left.id(), right.id()}));
  };
  const Value filters = product(in_two_dimensions(graph, transforms.weights),
                                ops::squeeze(weights, {0}), {.depth_axes = 2});
  const Value tiles = transformed(tiles_of(windows, transforms), transforms.input);
  const Value sums =
      product(ops::permute(tiles, {3, 4, 0, 1, 2, 5}), filters, {.batch_axes = 2, .depth_axes = 1});
  const Value results = transformed(ops::permute(sums, {2, 3, 4, 5, 0, 1}), transforms.output);
  const Shape shape = joined({part_of(windows.shape, Group, Channel), {weights.size(1)}});
  const Index index = identity_index(shape);
  const int64_t side = transforms.side;
  return ops::view(results, shape,
                   {index[Batch], floor_div(index[Row], side), floor_div(index[Column], side),
                    floor_mod(index[Row], side), floor_mod(index[Column], side), index.back()});
}

/// By node: whether it is computed from elements of a byte or less. Quantized weights would grow
/// too much to be transformed ahead.
std::vector<bool> find_widened_bytes(const Graph& graph) {
  std::vector<bool> found;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const auto is_found = [&](NodeId operand) -> bool { return found[operand]; };
    found.push_back(bit_width(graph[id].type.dtype) <= 8 ||
                    std::ranges::any_of(graph[id].operands, is_found));
  }
  return found;
}

}  // namespace

Graph convolve_by_winograd(Graph graph, const Target& target, FpmathMode fpmath,
                           std::span<const int> frozen) {
  if (!target.tuning.winograd || !permits_narrowing(fpmath, NarrowFormat::TF32)) return graph;
  const std::vector<bool> is_constant = find_constants(graph, frozen);
  const std::vector<bool> is_from_bytes = find_widened_bytes(graph);
  const auto rewrite = [&](Graph& result, NodeId id,
                           std::span<const NodeId> operands) -> std::optional<NodeId> {
    const Node& node = graph[id];
    const auto* axes = node.as<prim::Contract>();
    if (axes == nullptr || node.type.dtype != DType::F32 || !is_constant[node.operands[1]] ||
        is_from_bytes[node.operands[1]]) {
      return std::nullopt;
    }
    const Value weights(result, operands[1]);
    const auto windows = products::as_sliding_view(*axes, {result, operands[0]}, weights);
    if (!windows || !has_plain_squares(*windows)) return std::nullopt;
    const std::optional<int64_t> side = choose_side(*windows, weights.size(1), target);
    if (!side) return std::nullopt;
    return convolved(*windows, weights, transforms_for(*side)).id();
  };
  return rebuild_with_same_requirements(graph, rewrite);
}

}  // namespace frit::impl
