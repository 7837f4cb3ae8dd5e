#include "rewrite/products/dequantized.hpp"

#include <algorithm>
#include <cmath>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::products {
namespace {

using ops::Value;

/// A zero point beyond this is none: floats would round its differences.
constexpr int64_t kGreatestZeroPoint = 1 << 15;

Interval range_of(DType type) {
  return {Scalar::lowest(type).to_int(), Scalar::highest(type).to_int()};
}

Value number(Graph& graph, int64_t value) {
  return ops::full(graph, Scalar::from_int(DType::I32, value), {});
}

/// `x` as the source that it broadcasts.
Parameter parameter_of(Value x) {
  if (const std::optional<Scalar> uniform = x.uniform_value())
    return {ops::full(x.graph(), *uniform, {})};
  if (op_of(x) == Op::Cast && x.graph()[operand_of(x).id()].is<prim::View>()) {
    const Parameter narrow = parameter_of(operand_of(x));
    return {cast(narrow.source, x.dtype()), narrow.map};
  }
  Parameter parameter{x, identity_index(x.shape())};
  while (const auto* view = x.graph()[parameter.source.id()].as<prim::View>()) {
    if (view->fill) break;
    parameter = {operand_of(parameter.source), compose(view->map, parameter.map)};
  }
  return parameter;
}

/// What the elements of `x` lie within, if they are known to be integers.
std::optional<Interval> range_of_integers(Value x) {
  if (const std::optional<Scalar> uniform = x.uniform_value()) {
    const double value = uniform->to_double();
    if (!(std::abs(value) <= kGreatestZeroPoint) || value != std::floor(value)) return std::nullopt;
    return Interval{static_cast<int64_t>(value), static_cast<int64_t>(value)};
  }
  if (op_of(x) == Op::Cast && bit_width(x.dtype()) >= 32) {
    const std::optional<Interval> range = range_of_integers(parameter_of(operand_of(x)).source);
    return range && (range->min >= 0 || info(x.dtype()).kind != TypeKind::Unsigned) ? range
                                                                                    : std::nullopt;
  }
  if (!is_integer(x.dtype()) || x.dtype() == DType::U64) return std::nullopt;
  if (const auto* constant = x.graph()[x.id()].as<prim::Constant>()) {
    Interval range{kUnboundedAbove, kUnboundedBelow};
    for (int64_t position = element_count(x.shape()).constant_term(); position-- > 0;) {
      const int64_t value = Scalar::load(x.dtype(), constant->data->data(), position).to_int();
      range = {std::min(range.min, value), std::max(range.max, value)};
    }
    return range;
  }
  return range_of(x.dtype());
}

std::optional<Dequantized> less_zero_point(Dequantized x, Value zero_point) {
  const Parameter parameter = parameter_of(zero_point);
  const std::optional<Interval> range = range_of_integers(parameter.source);
  if (!range || range->min < -kGreatestZeroPoint || range->max > kGreatestZeroPoint ||
      x.has_zero_point() || !x.scales.empty()) {
    return std::nullopt;
  }
  // So far the zero point was 0, and so earlier padding is that of the bytes.
  for (ViewStep& step : x.later_steps) {
    if (step.view.fill) step.view.fill = Scalar::from_int(x.type(), 0);
    x.bytes.steps.push_back(std::move(step));
  }
  x.later_steps.clear();
  x.zero_points = *range;
  x.zero_point = range->min == range->max
                     ? Parameter{number(zero_point.graph(), range->min)}
                     : Parameter{cast(parameter.source, DType::I32), parameter.map};
  return x;
}

/// `scales_left` bounds the search, which tries both operands of each product.
std::optional<Dequantized> match(Value x, int scales_left) {
  const auto [source, steps] = peel_views(x);
  const std::optional<Op> op = op_of(source);
  std::optional<Dequantized> found;
  if (op == Op::Cast) {
    const Value narrow = operand_of(source);
    if (narrow.dtype() == DType::U8 || narrow.dtype() == DType::I8) {
      found = {.bytes = peel_views(narrow), .zero_point = {number(x.graph(), 0)}};
    } else if (narrow.dtype() == DType::I32 || narrow.dtype() == DType::I16) {
      found = match(narrow, 0);
      if (found && found->greatest_difference() > Scalar::highest(narrow.dtype()).to_int())
        found.reset();
    }
  } else if (op == Op::Sub) {
    found = match(operand_of(source), 0);
    if (found) found = less_zero_point(*std::move(found), operand_of(source, 1));
  } else if (op == Op::Mul && is_float(x.dtype()) && scales_left > 0) {
    for (size_t side = 0; side < 2 && !found; ++side) {
      found = match(operand_of(source, side), scales_left - 1);
      if (found) found->scales.push_back(parameter_of(operand_of(source, 1 - side)));
    }
  }
  for (const ViewStep& step : steps) {
    if (found) found = found->viewed(step);
  }
  return found;
}

/// False if the view's padding would need elements that the parameter does not have.
bool follow_view(const ViewStep& step, Parameter& parameter) {
  parameter.map = compose(parameter.map, step.view.map);
  if (!step.view.fill) return true;
  for (int axis = 0; const Expr& coordinate : parameter.map) {
    const Expr size = parameter.source.size(axis++);
    if (!provably_nonnegative(coordinate) || !provably_lt(coordinate, size)) return false;
  }
  return true;
}

}  // namespace

Value Parameter::at(const Shape& shape, const Index& index) const {
  return ops::view(source, shape, compose(map, index));
}

Shape Dequantized::shape() const {
  if (!later_steps.empty()) return later_steps.back().shape;
  return bytes.steps.empty() ? bytes.source.shape() : bytes.steps.back().shape;
}

int64_t Dequantized::greatest_difference() const {
  return std::max(range_of(type()).max - zero_points.min, zero_points.max - range_of(type()).min);
}

Value Dequantized::stored() const {
  const bool is_uniform = zero_points.min == zero_points.max;
  Value values = bytes.applied_to(bytes.source, std::identity());
  Value is_inside = ops::full(values.graph(), Scalar::highest(DType::Bool), values.shape());
  for (ViewStep step : later_steps) {
    const bool pads = step.view.fill.has_value();
    if (pads) step.view.fill = Scalar::from_int(type(), zero_points.min);
    values = apply(step, values);
    if (pads) step.view.fill = Scalar::lowest(DType::Bool);
    if (!is_uniform) is_inside = apply(step, is_inside);
  }
  if (is_inside.uniform_value() == Scalar::highest(DType::Bool)) return values;
  const Parameter padding{cast(zero_point.source, type()), zero_point.map};
  return select(is_inside, values, padding.at(shape(), identity_index(shape())));
}

Dequantized Dequantized::with_type(DType wanted) const {
  if (wanted == type()) return *this;
  const int64_t shift = range_of(wanted).min - range_of(type()).min;
  const auto shifted = [&](Scalar byte) { return Scalar::from_int(wanted, byte.to_int() + shift); };
  const Value top_bit = ops::full(bytes.source.graph(), Scalar::from_bits(type(), 0x80), {});
  Dequantized result = *this;
  result.bytes = peel_views(
      bytes.applied_to(bitcast(ops::map(Op::Xor, {bytes.source, top_bit}), wanted), shifted));
  result.zero_points = {zero_points.min + shift, zero_points.max + shift};
  result.zero_point.source = zero_points.min == zero_points.max
                                 ? number(top_bit.graph(), result.zero_points.min)
                                 : zero_point.source + static_cast<double>(shift);
  return result;
}

std::optional<Dequantized> Dequantized::viewed(const ViewStep& step) const {
  if (const std::optional<Scalar> fill = step.view.fill) {
    const Interval byte = range_of(type());
    if (fill->to_double() != 0 || zero_points.min < byte.min || zero_points.max > byte.max) {
      return std::nullopt;
    }
  }
  Dequantized result = *this;
  result.later_steps.push_back(step);
  const auto follows = [&](Parameter& parameter) { return follow_view(step, parameter); };
  if (!follows(result.zero_point) || !std::ranges::all_of(result.scales, follows))
    return std::nullopt;
  return result;
}

std::optional<double> uniform_number(Value x) {
  const auto scalar_of = [](const auto& self, Value value) -> std::optional<Scalar> {
    const Value source = parameter_of(value).source;
    if (op_of(source) == Op::Cast) {
      const std::optional<Scalar> narrow = self(self, operand_of(source));
      return narrow ? std::optional(narrow->cast(source.dtype())) : std::nullopt;
    }
    const auto* constant = source.graph()[source.id()].as<prim::Constant>();
    if (constant == nullptr || element_count(source.shape()) != 1) return source.uniform_value();
    return Scalar::load(source.dtype(), constant->data->data());
  };
  const std::optional<Scalar> scalar = scalar_of(scalar_of, x);
  return scalar ? std::optional(scalar->to_double()) : std::nullopt;
}

std::optional<Dequantized> find_dequantized(Value x) {
  constexpr int kMostScales = 3;
  return match(x, kMostScales);
}

}  // namespace frit::impl::products
