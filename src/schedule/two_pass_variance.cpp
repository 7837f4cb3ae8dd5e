#include "schedule/two_pass_variance.hpp"

#include <algorithm>

#include "kernel/tile_builder.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::Opcode;
using tile::ValueId;

/// The elements of the reduction `id`, in f32 if nothing needs more of them or of the result.
ValueId narrowest_elements(const Kernel& kernel, ValueId id) {
  const ValueId wide = kernel[id].operands.front();
  const auto keeps_f64 = [&](const Instruction& user) {
    return std::ranges::count(user.operands, id) > 0 &&
           (user.op != Op::Cast || user.type != DType::F32);
  };
  if (kernel[wide].op != Op::Cast || std::ranges::any_of(kernel.values, keeps_f64)) return wide;
  const ValueId source = kernel[wide].operands.front();
  return kernel[source].type == DType::F32 ? source : wide;
}

/// The first pass sums the distances from the row's first element, so that its error follows the
/// spread and not the mean, and a constant row gives 0. It is scaled, so that it cannot overflow.
ValueId two_passes(tile::Builder& ir, ValueId x, AxisSet axes) {
  constexpr double kScale = 0x1p-24;
  const Kernel& kernel = ir.kernel();
  const DType type = ir.type_of(x);
  const auto number = [&](double value) { return ir.number(type, value); };
  const auto unscaled = [&](ValueId value) { return ir.map(Op::Mul, {value, number(1 / kScale)}); };
  const ValueId first = ir.copy(kernel, x, [&](int axis, const Expr& /*extent*/) {
    return axes.contains(axis) ? std::optional<Expr>(0) : std::nullopt;
  });
  const ValueId below = ir.map(Op::Mul, {first, number(-kScale)});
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

void sum_deviations_in_two_passes(Kernel& kernel, int64_t cache_bytes) {
  const auto fits = [&](const Instruction& value) {
    if (value.opcode != Opcode::Reduce || value.reduction != Reduction::SquaredDeviations) {
      return false;
    }
    const double length = estimate(tile::point_count(kernel, value.inner));
    return 2 * length * sizeof(double) <= static_cast<double>(cache_bytes);
  };
  if (std::ranges::none_of(kernel.values, fits) || kernel.has(Opcode::Dot)) return;
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    if (!fits(kernel[id])) return std::nullopt;
    const ValueId x = new_ids[narrowest_elements(kernel, id)];
    return ir.cast(two_passes(ir, x, kernel[id].inner), kernel[id].type);
  };
  kernel = tile::rebuild(kernel, rewrite);
}

}  // namespace frit::impl::schedule
