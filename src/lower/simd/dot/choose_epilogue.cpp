#include "lower/simd/dot/choose_epilogue.hpp"

#include <algorithm>

namespace frit::impl::simd {
namespace {

/// Whether the tiles of `products` hold each finished sum in a register.
bool finishes_sums_in_registers(const CostModel& model, const StagePlan& products) {
  if (!products.dot || !products.dot->row_axis || !products.stage.kept.empty()) return false;
  const DotPlan& dot = *products.dot;
  const std::vector<tile::Axis>& axes = model.kernel().axes;
  // The last strip of a window may store some rows again.
  const bool updates_twice =
      dot.window && (model.updates_input() || tile::scatters(model.kernel()));
  return !updates_twice && !dot.tiles && !dot.outer_row_axis && dot.depth_blocks.empty() &&
         std::ranges::none_of(products.stage.inner.list(),
                              [&](int axis) { return axes[axis].may_be_empty(); });
}

/// Whether `epilogue` needs nothing of its own loops, and so can do with those of `products`.
bool can_borrow_loops(const CostModel& model, const StagePlan& epilogue,
                      const StagePlan& products) {
  const int column = products.vector_axis.value();
  const bool has_tail = floor_mod(model.kernel().axes[column].extent, products.lanes) != 0;
  return !epilogue.reduces && epilogue.stage.inner.empty() && epilogue.vector_axis == column &&
         epilogue.staged.empty() && epilogue.cuts.empty() && !epilogue.streams &&
         (epilogue.masks_are_cheap || !has_tail) && !model.kernel().has<inst::Check>();
}

}  // namespace

void choose_epilogue(const CostModel& model, Plan& plan) {
  constexpr double kMostDepth = 128;
  constexpr double kMostWork = 32;
  if (plan.stream || plan.stages.size() < 2) return;
  StagePlan& epilogue = plan.stages.back();
  StagePlan& products = plan.stages[plan.stages.size() - 2];
  if (!finishes_sums_in_registers(model, products) ||
      !can_borrow_loops(model, epilogue, products)) {
    return;
  }
  const std::vector<tile::ValueId> values =
      tile::cone(model.kernel(), epilogue.stage.roots,
                 [&](tile::ValueId id) { return model.kernel()[id].reduces(); });
  // A math function takes as long on the registers, and would double the time to compile.
  const auto is_function = [&](tile::ValueId id) {
    const std::optional<Op> op = model.kernel()[id].op();
    return op && info(*op).form == Form::Expanded;
  };
  if (std::ranges::any_of(values, is_function) || model.points(products.stage.inner) > kMostDepth ||
      model.vector_work(values, products.vector_axis.value(), products.lanes) > kMostWork) {
    return;
  }
  products.dot.value().runs_epilogue = true;
  epilogue.prefetches.clear();  // The next tile's products hide its loads.
}

}  // namespace frit::impl::simd
