#include "schedule/stream_products.hpp"

#include <algorithm>

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// The conditions on the indices without which a factor of `dot` is zero.
std::vector<Expr> conditions_of_factors(const Kernel& kernel, const Instruction& dot) {
  std::vector<Expr> conditions;
  for (const ValueId factor : dot.operands) {
    std::ranges::copy(tile::mask_conditions(kernel, factor, 0), std::back_inserter(conditions));
  }
  return conditions;
}

/// The dots whose factors hold dots, if the kernel has the form of a stream.
std::vector<ValueId> find_outer_dots(const Kernel& kernel) {
  const auto needs_reduction = [&](ValueId id) { return tile::needs_reduction(kernel, id); };
  std::vector<ValueId> outer;
  std::vector<ValueId> others;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const Instruction& value = kernel[id];
    const bool is_outer =
        value.is<inst::Dot>() && std::ranges::any_of(value.operands, needs_reduction);
    (is_outer ? outer : others).push_back(id);
  }
  if (outer.empty()) return {};
  const AxisSet summed = kernel[outer.front()].inner;
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const auto is_total = [&](ValueId id) {
    const std::vector<ValueId> needed = tile::cone(kernel, kernel[id].operands);
    return kernel[id].inner == summed && std::ranges::find_first_of(needed, outer) == needed.end();
  };
  const auto fits_in_blocks = [&](ValueId id) {
    const Instruction& value = kernel[id];
    if (value.is<inst::Store>()) return !varying[id].intersects(summed);
    return !value.reduces() || (value.is<inst::Dot>() && varying[id].includes(summed));
  };
  const bool fits =
      std::ranges::all_of(outer, is_total) && std::ranges::all_of(others, fits_in_blocks);
  return fits ? outer : std::vector<ValueId>();
}

}  // namespace

void stream_products(Kernel& kernel) {
  const std::vector<ValueId> totals = find_outer_dots(kernel);
  if (totals.empty()) return;
  kernel.axes[kernel[totals.front()].inner.first()].streamed = true;
  std::vector<Expr> common = conditions_of_factors(kernel, kernel[totals.front()]);
  for (const ValueId id : totals) {
    const std::vector<Expr> own = conditions_of_factors(kernel, kernel[id]);
    std::erase_if(common, [&](const Expr& condition) {
      const AxisSet others = tile::axes_in(condition) - kernel.parallel_axes() - kernel[id].inner;
      return !others.empty() || std::ranges::count(own, condition) == 0;
    });
  }
  for (const ValueId id : totals) kernel.values[id].conditions = common;
}

}  // namespace frit::impl::schedule
