#include "lower/simd/dot/choose_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

bool is_joined_window(const DotPlan& plan, int axis) {
  const std::optional<Copy>& copy = plan.scalar_copy;
  return copy && std::ranges::any_of(copy->joins, [&](const Copy::Join& join) {
           return join.unit == axis || join.other == axis;
         });
}

}  // namespace

void choose_depth_blocks(const CostModel& model, DotChoice& choice) {
  constexpr int64_t kWholeVectors = 16;
  constexpr double kSweptRows = 16;
  // Scores need all their depth at once, as the blocks of a stream share one copy of the queries.
  const std::optional<tile::Stream> stream = tile::find_stream(model.kernel());
  if (stream && !choice.stage.stage.inner.contains(stream->axis)) return;
  DotPlan& plan = choice.dot();
  const double panel_bytes =
      scaled(static_cast<double>(model.tuning().l2_bytes) / 8, model.departure().depth);
  double room = panel_bytes / static_cast<double>(byte_size(
                                  model.first_root(choice.stage.stage).type, choice.stage.width()));
  // The block of a copy has to stay in the cache too.
  if (plan.scalar_copy && plan.scalar_copy->joins.empty()) room /= 2;
  if (choice.sweeps) room = kSweptRows;
  std::vector<int> axes = choice.stage.stage.inner.list();
  // Packed panels lie in the order of the axes. Otherwise, joined axes gain from staying whole.
  if (plan.packed.empty()) {
    std::ranges::stable_partition(axes, [&](int axis) { return !is_joined_window(plan, axis); });
  }
  for (const int axis : std::views::reverse(axes)) {
    const tile::Axis& depth = model.kernel().axes[axis];
    const Expr extent = depth.visited_length();
    const auto most = static_cast<double>(extent.bounds().max);
    if (most <= room) {
      room /= most;
      continue;
    }
    const int64_t multiple = room >= 4 * kWholeVectors ? kWholeVectors : 1;
    int64_t block = extent.is_constant() ? balanced(most, room, multiple)
                                         : round_up(std::max<int64_t>(room, 1), multiple);
    // The prefetch of the next panel takes that to be as long as this one.
    while (most < kWholeVectors && static_cast<int64_t>(most) % block != 0) --block;
    plan.depth_blocks.insert(plan.depth_blocks.begin(), {axis, block});
    room = 0;
  }
}

int64_t balanced(double length, double most, int64_t multiple) {
  const double parts = std::ceil(length / std::max(most, 1.0));
  const auto part = static_cast<int64_t>(std::ceil(length / parts));
  return parts > 1 ? round_up(part, multiple) : part;
}

}  // namespace frit::impl::simd
