#include "schedule/narrow_groups.hpp"

#include <algorithm>
#include <utility>

#include "schedule/arrange_axes.hpp"
#include "schedule/short_axes.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// The axes of a grouped convolution.
struct Groups {
  int groups = 0;
  int outputs = 0;  ///< Of one group.
  int inputs = 0;   ///< Of one group, and as many as its outputs.
};

/// Those of `dot`, if a vector of `lanes` holds several whole groups, and all its tensors have
/// their channels last.
std::optional<Groups> find_groups(const Kernel& kernel, const Instruction& dot, int lanes) {
  const Instruction& image = kernel[dot.operands.front()];
  const auto has_step = [&](const Expr& offset, AxisSet axes, int64_t step) -> std::optional<int> {
    const std::vector<int> list = axes.list();
    const auto found =
        std::ranges::find(list, step, [&](int axis) { return tile::constant_step(offset, axis); });
    return found == list.end() ? std::nullopt : std::optional(*found);
  };
  if (!image.is_direct_load() || image.type != DType::F32 || dot.inner.size() < 2)
    return std::nullopt;
  const std::optional<int> inputs = has_step(image.expr, dot.inner, 1);
  const int64_t size = inputs ? kernel.axes[*inputs].extent.as_constant().value_or(0) : 0;
  if (size < 2 || lanes % size != 0 || size == lanes) return std::nullopt;
  const AxisSet of_weights =
      tile::varying_axes(kernel)[dot.operands.back()] & kernel.parallel_axes();
  const std::optional<int> groups = has_step(image.expr, of_weights, size);
  const AxisSet outputs = of_weights - tile::axes_in(image.expr);
  if (!groups || of_weights.size() != 2 || outputs.size() != 1 ||
      kernel.axes[outputs.first()].extent != size) {
    return std::nullopt;
  }
  const auto allows_merging = [&](const Instruction& value) {
    return &value == &image || treats_as_one(kernel, value, *groups, outputs.first());
  };
  if (!std::ranges::all_of(kernel.values, allows_merging)) return std::nullopt;
  return Groups{*groups, outputs.first(), *inputs};
}

}  // namespace

void merge_narrow_groups(Kernel& kernel, const Target& target) {
  const std::optional<ValueId> dot = kernel.find<inst::Dot>();
  if (!dot || !target.has_lookup || kernel.has_windows() || !has_plain_stages(kernel)) return;
  const std::optional<Groups> found = find_groups(kernel, kernel[*dot], target.float_lanes());
  if (!found) return;
  // The window slides along the last tap, so that goes inside the inputs of a group.
  const int inputs = found->inputs;
  const int tap = (kernel[*dot].inner - AxisSet::of(inputs)).last();
  if (tap < inputs) {
    std::vector<tile::Axis> axes = kernel.axes;
    std::swap(axes[tap], axes[inputs]);
    kernel = tile::with_axes(kernel, axes, [&](int axis) {
      return axis == tap || axis == inputs ? tap + inputs - axis : axis;
    });
  }
  kernel = with_axes_merged(kernel, found->groups, found->outputs);
}

}  // namespace frit::impl::schedule
