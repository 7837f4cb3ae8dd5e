#include "schedule/phases/chunks.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::schedule {

Chunking chunks_along(const tile::Kernel& kernel, int axis, int64_t wanted) {
  constexpr int64_t kWholeVectors = 64;
  constexpr double kLongestRow = 1e12;  // Whatever the hint says, offsets must not overflow.
  const Expr& extent = kernel.axes[axis].extent;
  const double row = std::min(kernel.axes[axis].estimated_length(), kLongestRow);
  int64_t length = ceil_div(static_cast<int64_t>(row), wanted);
  for (int64_t unit = kWholeVectors; unit > 1; unit /= 2) {
    if (length >= 4 * unit) length = round_up(length, unit);
  }
  return {axis, ceil_div(extent, length), length};
}

tile::Kernel in_chunks(const tile::Kernel& whole, const Chunking& chunking) {
  std::vector<tile::Axis> axes = whole.axes;
  axes[chunking.axis].window = chunking.window(whole, Expr::index(0, chunking.count));
  axes.insert(axes.begin(), {chunking.count});
  return tile::with_axes(whole, std::move(axes), [](int axis) { return axis + 1; });
}

Expr position_along(const tile::Kernel& kernel, tile::AxisSet axes) {
  Index index;
  for (const int axis : axes.list()) index.push_back(kernel.index(axis));
  return flatten(index, tile::extents_of(kernel, axes));
}

std::optional<int> contiguous_axis(const tile::Kernel& kernel) {
  std::vector<double> elements(kernel.axes.size());
  for (const tile::Instruction& value : kernel.values) {
    if (!value.is<inst::Load>()) continue;
    const tile::AxisSet axes = tile::axes_in(value.expr);
    for (const int axis : axes.list()) {
      if (std::abs(tile::constant_step(value.expr, axis)) != 1) continue;
      elements[axis] += estimate(tile::point_count(kernel, axes));
    }
  }
  const auto most = std::ranges::max_element(elements.rbegin(), elements.rend());
  if (most == elements.rend() || *most == 0) return std::nullopt;
  return static_cast<int>(elements.rend() - most) - 1;
}

}  // namespace frit::impl::schedule
