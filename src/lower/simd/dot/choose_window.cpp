#include "lower/simd/dot/choose_window.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/simd/dot/choose_blocks.hpp"
#include "lower/simd/plan/joined_axes.hpp"
#include "lower/simd/plan/stripes.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using tile::ValueId;

/// For each product.
double cost_of_sliding(const CostModel& model, const DotChoice& choice) {
  const DotPlan& plan = choice.dot();
  const DotPlan::Window& window = plan.window.value();
  const int taps = std::max(window.taps, 1);
  std::set<int64_t> loads;
  for (int row = 0; row < plan.rows; ++row) {
    for (int tap = 0; tap < taps; ++tap) loads.insert(window.place(row, tap));
  }
  const int lanes = choice.stage.lanes;
  const double each_load =
      model.vector_work(model.computed_for(plan.scalar_factor), choice.column(), lanes);
  const double products = plan.rows * taps;
  const double step = (products * model.product_cost(model.first_root(choice.stage.stage))) +
                      (each_load * static_cast<double>(loads.size()) / 2) + taps;
  const double columns = model.planned_length(choice.column());
  return step / products * std::ceil(columns / lanes) / columns;
}

}  // namespace

std::optional<DotChoice> choose_window(const CostModel& model, const StagePlan& stage,
                                       int weight_side, int column) {
  constexpr double kMostDepth = 1024;  // It is summed in one go, and so must be short.
  constexpr int kMostRows = 14;
  const tile::Kernel& kernel = model.kernel();
  DotChoice choice = start_choice(model, stage, weight_side, column, 1);
  DotPlan& plan = choice.dot();
  const tile::AxisSet depth = stage.stage.inner;
  const auto is_static = [&](int axis) {
    return !kernel.axes[axis].window && kernel.axes[axis].fixed_length();
  };
  const auto is_plain = [&](ValueId id) {
    // Under a condition, such a load is gathered and not shuffled.
    const bool is_gathered =
        !kernel[id].conditions.empty() && tile::constant_step(kernel[id].expr, column) > 2;
    return !kernel[id].reduces() && !kernel[id].is<inst::Check>() && !is_gathered;
  };
  if (!plan.row_axis || !stage.stage.kept.empty() ||
      !std::ranges::all_of(depth.list(), is_static) || model.points(depth) > kMostDepth ||
      !std::ranges::all_of(tile::cone(kernel, model.first_root(stage.stage).operands), is_plain)) {
    return std::nullopt;
  }
  // The registers hold the sums, the weights of the unrolled taps, and what is being loaded.
  const int registers = model.target().vector_registers - 2;
  const auto taps = static_cast<int>(model.length(depth.last()));
  const std::optional<Proportion> steps =
      find_proportion(model, plan.scalar_factor, *plan.row_axis, depth.last());
  plan.window = steps && taps <= registers / 2 ? DotPlan::Window{taps, steps->first, steps->second}
                                               : DotPlan::Window();
  const int most_rows = std::min(registers - std::max(plan.window->taps, 1), kMostRows);
  plan.rows = static_cast<int>(balanced(model.planned_length(*plan.row_axis), most_rows, 1));
  choose_vector_source(model, depth, choice);
  choice.stage.cost = cost_of_sliding(model, choice);
  add_cost_of_copies(model, choice);
  return choice;
}

std::optional<DotPlan::Window> overlapping_window(const CostModel& model, const DotChoice& choice,
                                                  int axis) {
  const DotPlan& plan = choice.dot();
  const tile::Axis& depth = model.kernel().axes[axis];
  const int64_t taps = depth.extent.as_constant().value_or(0);
  if (!plan.row_axis || depth.window || taps > model.target().vector_registers ||
      !can_join_axes_of(model, plan.scalar_factor)) {
    return std::nullopt;
  }
  const std::optional<Proportion> steps =
      find_proportion(model, plan.scalar_factor, *plan.row_axis, axis);
  if (!steps || steps->first == 0 || steps->first >= taps || steps->second == 0 ||
      2 * std::abs(steps->second) >= plan.rows) {
    return std::nullopt;
  }
  return DotPlan::Window{static_cast<int>(taps), steps->first, steps->second};
}

void choose_shared_scalars(const CostModel& model, DotChoice& choice) {
  DotPlan& plan = choice.dot();
  const tile::Instruction& dot = model.first_root(choice.stage.stage);
  const std::vector<int> depth = choice.stage.stage.inner.list();
  const bool has_plain_steps = !plan.fields && !plan.block_scale && !plan.squares &&
                               !dot.as<inst::Dot>().scales_blocks &&
                               !tile::find_stream(model.kernel());
  if (depth.size() < 2 || plan.outer_row_axis || !has_plain_steps) return;
  // One register is for the scalar, and one for a product that is not fused.
  const int registers = model.target().vector_registers - (model.product_cost(dot) > 1 ? 2 : 1);
  for (const int axis : depth) {
    const std::optional<DotPlan::Window> window = overlapping_window(model, choice, axis);
    if (window && (plan.rows + window->taps) * choice.stage.copies <= registers &&
        std::ranges::count(plan.depth_blocks, axis, &DotPlan::Block::axis) == 0) {
      plan.shared_scalars = {axis, *window};
    }
  }
}

std::vector<int64_t> tile_of_windows(const CostModel& model, const DotChoice& choice) {
  constexpr double kLongestRow = 256;
  constexpr double kLeastColumns = 64;  // They fill a line of the cache, even as bytes.
  const DotPlan& plan = choice.dot();
  const int row_axis = plan.row_axis.value();
  const int64_t width = choice.stage.width();
  std::vector<int64_t> tile(model.kernel().axes.size(), 1);
  const Expr& row = model.kernel().axes[row_axis].extent;
  tile[row_axis] = row.is_constant() ? balanced(model.length(row_axis), kLongestRow, plan.rows)
                                     : round_up(static_cast<int64_t>(kLongestRow), plan.rows);
  // The sums stay in the first-level cache, unless more rows have to share a copy of the weights.
  const double rows = std::min(model.planned_length(row_axis), kLongestRow);
  const double sums = static_cast<double>(model.tuning().l1_bytes) / 8;
  const double columns =
      scaled(std::max(sums / std::max(rows, choice.vector_cost * kLongestRow), kLeastColumns),
             model.departure().columns);
  tile[choice.column()] =
      round_up(balanced(model.planned_length(choice.column()), columns, width), width);
  const tile::AxisSet outer = row_axes(model, choice) - tile::AxisSet::of(row_axis);
  if (!outer.empty()) {
    const double wanted = std::max(sums / static_cast<double>(tile[choice.column()]),
                                   std::min(choice.vector_cost, 1.0) * kLongestRow);
    tile[outer.last()] = balanced(
        model.planned_length(outer.last()),
        scaled(std::min(wanted / rows, thin_tile(model)[outer.last()]), model.departure().rows), 1);
  }
  return tile;
}

}  // namespace frit::impl::simd
