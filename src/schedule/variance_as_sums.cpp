#include "schedule/variance_as_sums.hpp"

#include <algorithm>

#include "kernel/tile_builder.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// Whether something that follows from the f64 value `id` is stored without being rounded.
bool needs_all_digits(const Kernel& kernel, ValueId id) {
  std::vector<bool> is_unrounded(kernel.values.size());
  is_unrounded[id] = true;
  for (ValueId user = id + 1; user < kernel.values.size(); ++user) {
    const auto inherits = [&](ValueId operand) -> bool { return is_unrounded[operand]; };
    is_unrounded[user] =
        kernel[user].type == DType::F64 && std::ranges::any_of(kernel[user].operands, inherits);
    if (is_unrounded[user] && kernel[user].is<inst::Store>()) return true;
  }
  return false;
}

ValueId first_of_row(tile::Builder& ir, ValueId x, AxisSet axes) {
  return ir.copy(ir.kernel(), x, [&](int axis, const Expr& /*extent*/) {
    return axes.contains(axis) ? std::optional<Expr>(0) : std::nullopt;
  });
}

/// For f64 elements that were widened from a narrower float: sum(d^2) - sum(d)^2 / n, where d is
/// the distance from the row's first element. The first term is at most n times the difference, so
/// what cancels is less than the digits that f64 has to spare. Neither term can overflow.
ValueId one_pass(tile::Builder& ir, ValueId x, AxisSet axes) {
  const ValueId distance = ir.map(Op::Sub, {x, first_of_row(ir, x, axes)});
  const ValueId total = ir.reduce(Reduction::Sum, distance, axes);
  const ValueId squares = ir.reduce(Reduction::Sum, ir.map(Op::Mul, {distance, distance}), axes);
  const ValueId count = ir.cast(ir.index(max(tile::point_count(ir.kernel(), axes), 1)), DType::F64);
  const ValueId excess = ir.map(Op::Mul, {total, ir.map(Op::Div, {total, count})});
  return ir.map(Op::Max, {ir.map(Op::Sub, {squares, excess}), ir.number(DType::F64, 0)});
}

/// The first pass sums the distances from the row's first element, so that its error follows the
/// spread and not the mean, and a constant row gives 0. It is scaled, so that it cannot overflow.
ValueId two_passes(tile::Builder& ir, ValueId x, AxisSet axes) {
  constexpr double kScale = 0x1p-24;
  const Kernel& kernel = ir.kernel();
  const DType type = ir.type_of(x);
  const auto number = [&](double value) { return ir.number(type, value); };
  const auto unscaled = [&](ValueId value) { return ir.map(Op::Mul, {value, number(1 / kScale)}); };
  const ValueId below = ir.map(Op::Mul, {first_of_row(ir, x, axes), number(-kScale)});
  const ValueId total =
      ir.reduce(Reduction::Sum, ir.map(Op::MulAdd, {x, number(kScale), below}), axes);
  const ValueId count = ir.cast(ir.index(tile::point_count(kernel, axes)), type);
  const ValueId distance = ir.map(Op::Div, {total, count});

  // The mean, and what rounding it loses.
  const ValueId mean = ir.map(Op::Sub, {distance, below});
  const ValueId lost = ir.map(Op::Sub, {distance, ir.map(Op::Add, {mean, below})});
  const ValueId centred = ir.map(Op::Sub, {ir.map(Op::Sub, {x, unscaled(mean)}), unscaled(lost)});
  return ir.reduce(Reduction::Sum, ir.map(Op::Mul, {centred, centred}), axes);
}

}  // namespace

void note_widened_variances(Kernel& kernel) {
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    Instruction& value = kernel.values[id];
    if (!value.is<inst::Reduce>() || value.reduction() != Reduction::SquaredDeviations) continue;
    const Instruction& x = kernel[value.operands.front()];
    value.as<inst::Reduce>().is_of_widened_f32 =
        x.op() == Op::Cast && kernel[x.operands[0]].type == DType::F32 && x.type == DType::F64 &&
        !needs_all_digits(kernel, id);
  }
}

void write_variance_as_sums(Kernel& kernel, int64_t cache_bytes) {
  const auto fits = [&](const Instruction& value) {
    if (!value.is<inst::Reduce>() || value.reduction() != Reduction::SquaredDeviations) {
      return false;
    }
    const double length = estimate(tile::point_count(kernel, value.inner));
    return 2 * length * sizeof(double) <= static_cast<double>(cache_bytes);
  };
  if (std::ranges::none_of(kernel.values, fits) || kernel.has_windows()) return;
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    if (!fits(kernel[id])) return std::nullopt;
    const auto as_sums = kernel[id].as<inst::Reduce>().is_of_widened_f32 ? one_pass : two_passes;
    return as_sums(ir, new_ids[kernel[id].operands.front()], kernel[id].inner);
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
