#include "rewrite/products/requantize.hpp"

#include <algorithm>
#include <cmath>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "rewrite/products/dequantized.hpp"

namespace frit::impl::products {
namespace {

using ops::Value;

struct WithConstant {
  Value operand;
  double constant = 0;
};

/// If `x` is `op` of something and a small integer: both of those.
std::optional<WithConstant> match_with_integer(Value x, Op op) {
  constexpr double kGreatest = 1 << 15;
  if (op_of(x) != op) return std::nullopt;
  for (const size_t side : {1, 0}) {
    const std::optional<double> number = uniform_number(operand_of(x, side));
    if (number && std::abs(*number) <= kGreatest && *number == std::floor(*number)) {
      return WithConstant{operand_of(x, 1 - side), *number};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> round_to_bytes_by_addition(Value cast) {
  // The last place of this f32 is 1. So adding it rounds to even, and leaves the integer in the low
  // bits.
  constexpr double kRoundingShift = 0x1.8p23;
  const DType type = cast.dtype();
  if (op_of(cast) != Op::Cast || (type != DType::U8 && type != DType::I8) ||
      operand_of(cast).dtype() != DType::F32) {
    return std::nullopt;
  }
  const std::optional<WithConstant> high = match_with_integer(operand_of(cast), Op::Min);
  const std::optional<WithConstant> low =
      high ? match_with_integer(high->operand, Op::Max) : std::nullopt;
  if (!high || !low) return std::nullopt;
  const auto [rounded, zero_point] =
      match_with_integer(low->operand, Op::Add).value_or(WithConstant{low->operand});
  if (op_of(rounded) != Op::Round) return std::nullopt;

  const Value x = operand_of(rounded);
  const Value inside =
      clamp(x, constant(x, low->constant - zero_point), constant(x, high->constant - zero_point));
  const Value bits = bitcast(inside + kRoundingShift, DType::I32) + zero_point;
  return ops::cast(select(isnan(inside), constant(bits, 0), bits), type);
}

std::optional<Value> round_product_by_reciprocal(Value rounding) {
  if (op_of(rounding) != Op::Round || rounding.dtype() != DType::F32) return std::nullopt;
  const Value quotient = operand_of(rounding);
  if (op_of(quotient) != Op::Div) return std::nullopt;
  const double divisor = uniform_number(operand_of(quotient, 1)).value_or(0);
  if (!std::isnormal(static_cast<float>(divisor)) ||
      !std::isnormal(static_cast<float>(1 / divisor))) {
    return std::nullopt;
  }
  return ops::map(Op::Round, {operand_of(quotient) * (1 / divisor)});
}

std::optional<Value> take_maximum_of_integers(Value maximum) {
  const auto* reduce = maximum.graph()[maximum.id()].as<prim::Reduce>();
  if (reduce == nullptr || reduce->reduction != Reduction::Max || maximum.dtype() != DType::F32) {
    return std::nullopt;
  }
  const ops::Axes axes(reduce->axes.begin(), reduce->axes.end());
  const Viewed windows = peel_views(operand_of(maximum));
  const std::optional<Dequantized> real = find_dequantized(windows.source);
  if (!real || real->zero_points.min != real->zero_points.max || real->scales.size() != 1)
    return std::nullopt;
  const double scale = uniform_number(real->scales.front().source).value_or(0);
  const Scalar hidden = Scalar::lowest(DType::F32);
  const auto pads_otherwise = [&](const ViewStep& step) {
    return step.view.fill.value_or(hidden) != hidden;
  };
  if (!(scale > 0 && std::isfinite(scale)) || std::ranges::any_of(windows.steps, pads_otherwise))
    return std::nullopt;

  const Scalar none = Scalar::lowest(DType::I32);
  const Value integers =
      windows.applied_to(cast(real->stored(), DType::I32), [&](Scalar) { return none; });
  const Value greatest = ops::reduce(Reduction::Max, integers, axes);
  const Value result =
      (cast(greatest, DType::F32) - static_cast<double>(real->zero_points.min)) * scale;
  return select(equals(greatest, none.to_double()), ops::full(maximum.graph(), hidden, {}), result);
}

}  // namespace frit::impl::products
