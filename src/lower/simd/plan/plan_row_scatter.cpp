#include "lower/simd/plan/plan_row_scatter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace frit::impl::simd {
namespace {

/// Each owner reads all the indices, so beyond a few they would do little else.
int64_t choose_owners(const CostModel& model, const Plan& plan, int row_axis) {
  constexpr double kElementsToRepayAnIndex = 8;
  constexpr double kLeastElementsOfAnOwner = 1 << 15;
  const double row = plan.covered(model, row_axis);
  const double tiles = model.points(model.kernel().parallel_axes()) / row;
  const double elements = row * model.points(plan.stages.front().stage.inner);
  const double owners =
      std::min({std::ceil(model.tuning().cores / tiles), row / kElementsToRepayAnIndex,
                elements / kLeastElementsOfAnOwner});
  return std::max<int64_t>(static_cast<int64_t>(owners), 1);
}

}  // namespace

std::optional<Plan> plan_row_scatter(const CostModel& model) {
  const tile::Kernel& kernel = model.kernel();
  if (!tile::scatters(kernel) || kernel.reduces() || kernel.has_windows()) return std::nullopt;
  const std::vector<tile::Stage> stages = tile::ordered_stages(kernel);
  const std::vector<int> parallel = kernel.parallel_axes().list();
  if (stages.size() != 1 || stages[0].roots.size() != 1 || parallel.empty()) return std::nullopt;
  const tile::ValueId store = stages[0].roots[0];
  const int axis = parallel.back();
  const auto varies_in_row = [&](tile::ValueId id) {
    return kernel[id].is<inst::Check>() && model.varying(id).contains(axis);
  };
  const std::vector<tile::ValueId> values = tile::cone(kernel, stages[0].roots);
  if (stages[0].inner.empty() || kernel[store].operands.size() < 2 ||
      model.stride(store, axis) != Expr(1) || std::ranges::any_of(values, varies_in_row)) {
    return std::nullopt;
  }

  StagePlan stage{.stage = stages[0],
                  .cost = model.cost_per_element(stages[0], axis),
                  .vector_axis = axis,
                  .lanes = model.lanes(values, axis)};
  // The row may take half of the registers.
  const double vectors =
      std::min({std::ceil(model.length(axis) / stage.lanes), model.target().vector_registers / 2.0,
                2.0 * model.departure().most_vectors});
  stage.copies = static_cast<int>(std::bit_ceil(static_cast<unsigned>(vectors)));
  Plan plan{.tile = std::vector<int64_t>(kernel.axes.size(), 1),
            .looped = tile::AxisSet::of(axis),
            .stages = {stage}};
  plan.tile[axis] = stage.width();

  RowScatter rows{.owners = choose_owners(model, plan, axis)};
  const double row_bytes =
      plan.covered(model, axis) * static_cast<double>(byte_size(kernel[store].type));
  rows.updates_ahead = static_cast<int64_t>(
      std::clamp(model.tuning().simd.prefetched_bytes_of_panels / row_bytes, 2.0, 32.0));
  for (const tile::ValueId id : values) {
    const bool is_indexed = kernel[id].is<inst::Load>() && !kernel[id].is_direct_load();
    if (is_indexed && !is_packed(kernel[id].type) && model.stride(id, axis) == Expr(1)) {
      rows.prefetched.push_back(id);
    }
  }
  plan.row_scatter = std::move(rows);
  return plan;
}

}  // namespace frit::impl::simd
