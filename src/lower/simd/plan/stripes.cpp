#include "lower/simd/plan/stripes.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/footprint.hpp"

namespace frit::impl::simd {

std::vector<double> thin_tile(const CostModel& model) {
  const tile::Kernel& kernel = model.kernel();
  std::vector<double> longest(kernel.axes.size(), INFINITY);
  const std::vector<int> rolling = model.rolling_buffers();
  const std::vector<int> axes = kernel.parallel_axes().list();
  const int count = tile::axes_with_footprints(kernel, rolling);
  for (const int buffer : rolling) {
    const double stripe_bytes = model.tuning().cascade.value().stripe_share_of_l2 *
                                static_cast<double>(model.tuning().l2_bytes);
    const std::vector<Expr> steps = tile::footprint_of(kernel, buffer, count).value().steps;
    for (int position = 0; position < count; ++position) {
      double& length = longest[axes[position]];
      length = std::clamp(stripe_bytes / estimate(steps[position]), 1.0, length);
    }
  }
  return longest;
}

std::optional<Stripes> stripes_of(const CostModel& model, const Plan& plan) {
  const tile::Kernel& kernel = model.kernel();
  const std::vector<int> rolling = model.rolling_buffers();
  if (rolling.empty()) return std::nullopt;
  // A stripe has one coordinate along its first axes, and one tile along the last.
  std::vector<int> axes = kernel.parallel_axes().list();
  axes.resize(tile::axes_with_footprints(kernel, rolling));
  const auto tiled = std::ranges::find_if(axes, [&](int axis) { return plan.tile[axis] > 1; });
  if (tiled != axes.end()) axes.erase(tiled + 1, axes.end());

  Stripes stripes{.count = 1};
  for (const int axis : axes) stripes.count = stripes.count * plan.tile_count(kernel, axis);
  std::vector<Expr> corner(axes.size());
  Expr rest = Expr::index(0, stripes.count + 1);
  for (size_t position = axes.size(); position-- > 0;) {
    const Expr tiles = max(plan.tile_count(kernel, axes[position]), 1);
    corner[position] = (position == 0 ? rest : floor_mod(rest, tiles)) * plan.tile[axes[position]];
    rest = floor_div(rest, tiles);
  }
  const Expr& extent = kernel.axes[axes.back()].extent;
  corner.back() = min(corner.back(), extent);  // The stripe after the last one.
  const Expr length = min(plan.tile[axes.back()], extent);

  for (const int buffer : rolling) {
    const auto [steps, first, bytes, is_stored] =
        tile::footprint_of(kernel, buffer, static_cast<int>(axes.size())).value();
    StripeBytes touched{buffer, first, bytes + (steps.back() * (length - 1))};
    for (size_t position = 0; position < axes.size(); ++position) {
      touched.begin = touched.begin + (corner[position] * steps[position]);
    }
    (is_stored ? stripes.stored : stripes.loaded) = touched;
  }
  return stripes;
}

}  // namespace frit::impl::simd
