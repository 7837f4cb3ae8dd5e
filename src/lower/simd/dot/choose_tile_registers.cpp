#include "lower/simd/dot/choose_tile_registers.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "lower/simd/plan/choose_copies.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;

int64_t greatest_divisor_up_to(int64_t number, int64_t most) {
  int64_t divisor = std::clamp<int64_t>(most, 1, number);
  while (number % divisor != 0) --divisor;
  return divisor;
}

/// Blocks are all equally deep, since the registers' shapes are set once. Inner axes are taken
/// whole while a panel fits the first-level cache, the next is cut, and the rest run one at a
/// time.
void choose_blocks_of_words(const CostModel& model, DotChoice& choice) {
  DotPlan& plan = choice.dot();
  DotPlan::TileRegisters& tiles = plan.tiles.value();
  const int64_t side = tiles.side;
  int64_t room = 2 * model.tuning().l1_bytes / 3 / byte_size(DType::U32, choice.stage.width());
  tiles.block_words = 1;
  const std::vector<int> axes = choice.stage.stage.inner.list();
  for (const int axis : std::views::reverse(axes)) {
    const int64_t length = model.kernel().axes[axis].fixed_length().value();
    const bool has_whole_steps = length % side == 0 && room >= side;
    const int64_t block = has_whole_steps
                              ? side * greatest_divisor_up_to(length / side, room / side)
                              : greatest_divisor_up_to(length, room);
    if (block < length) plan.depth_blocks.insert(plan.depth_blocks.begin(), {axis, block});
    tiles.block_words *= block;
    room = block < length ? 0 : room / block;
  }
  tiles.step_words = greatest_divisor_up_to(tiles.block_words, side);
}

/// For each product of words, with the parts of the tiles that stay empty.
double cost_of_products(const CostModel& model, const DotChoice& choice) {
  // A single tile of rows or columns takes more loads for each product.
  constexpr double kWithoutReuse = 1.4;
  const DotPlan::TileRegisters& tiles = choice.dot().tiles.value();
  const double side = tiles.side;
  const double rows = planned_rows(model, choice);
  const auto waste = [&](double length, double unit) {
    return std::ceil(length / unit) * unit / length * (length <= side ? kWithoutReuse : 1);
  };
  const double products = choice.product_cost * side / static_cast<double>(tiles.step_words);
  const double storing = 2 / static_cast<double>(tiles.block_words);
  return (products + storing) / side * waste(rows, side) *
         waste(model.planned_length(choice.column()), static_cast<double>(choice.stage.width()));
}

/// Whether the scalar factor is a plain matrix of whole tiles, which too few panels read to repay a
/// copy.
bool has_rows_in_place(const CostModel& model, const DotChoice& choice) {
  constexpr double kMostPanels = 2;
  const DotPlan& plan = choice.dot();
  const tile::Instruction& load = model.kernel()[plan.scalar_factor];
  const AxisSet depth = choice.stage.stage.inner;
  const int row_axis = plan.row_axis.value();
  return load.is_direct_load() && load.conditions.empty() && depth.size() == 1 &&
         row_axes(model, choice).size() == 1 && tile::constant_step(load.expr, depth.last()) == 1 &&
         tile::constant_step(load.expr, row_axis) > 0 &&
         known_divisor(model.kernel().axes[row_axis].extent) % plan.tiles.value().side == 0 &&
         model.planned_length(choice.column()) <=
             kMostPanels * static_cast<double>(choice.stage.width());
}

}  // namespace

std::optional<DotChoice> choose_tile_registers(const CostModel& model, const StagePlan& stage,
                                               int vector_side, int column) {
  const auto& dot = model.first_root(stage.stage).as<inst::Dot>();
  const std::optional<WordFactors> words = dot.words;
  if (!words || dot.scales_blocks || !stage.stage.kept.empty()) return std::nullopt;
  const DotInstruction* instruction =
      model.target().find_tile_dot(vector_side == 1 ? *words : words->swapped());
  if (instruction == nullptr) return std::nullopt;
  const int side = instruction->tile_side;
  DotChoice choice =
      start_choice(model, stage, vector_side, column, model.planned_length(column) > side ? 2 : 1);
  DotPlan& plan = choice.dot();
  const AxisSet depth = stage.stage.inner;
  const auto is_static = [&](int axis) {
    return model.kernel().axes[axis].fixed_length().has_value();
  };
  if (!plan.row_axis || !std::ranges::all_of(depth.list(), is_static) ||
      !model.varying(plan.scalar_factor).includes(row_axes(model, choice) | depth) ||
      !model.varying(plan.vector_factor).includes(depth)) {
    return std::nullopt;
  }
  choice.stage.lanes = side;
  plan.tiles = {instruction->factors, side};
  plan.rows = 2 * side;
  choose_blocks_of_words(model, choice);

  const AxisSet fastest = AxisSet::of(depth.last());
  if (!has_rows_in_place(model, choice)) {
    const PricedCopy rows = cheapest_copy(model, plan.scalar_factor,
                                          fastest | AxisSet::of(*plan.row_axis), depth.last())
                                .value();
    plan.scalar_copy = rows.copy;
    choice.scalar_cost = rows.cost;
  }
  choose_vector_source(model, fastest, choice);
  if (!plan.vector_copy && serves_other_dots(model, choice, plan.vector_factor)) {
    plan.vector_copy = {plan.vector_factor, column, column, side, choice.stage.copies};
  }
  choice.product_cost = instruction->cost;
  choice.stage.cost = cost_of_products(model, choice);
  add_cost_of_copies(model, choice);
  return choice;
}

}  // namespace frit::impl::simd
