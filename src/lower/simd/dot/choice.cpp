#include "lower/simd/dot/choice.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/simd/plan/choose_copies.hpp"

namespace frit::impl::simd {
namespace {

using tile::Instruction;
using tile::ValueId;

/// The bits that the value `id` takes in panels.
double bits_in_panels(const CostModel& model, const DotChoice& choice, ValueId id) {
  const double columns = model.length(choice.column());
  const auto width = static_cast<double>(choice.stage.width());
  return estimate(tile::point_count(model.kernel(), model.varying(id))) / columns *
         std::ceil(columns / width) * width * bit_width(model.kernel()[id].type);
}

/// Whether the value `id` follows from one constant, and takes little more room in panels than that
/// constant does now, and no more than its own loads would.
bool can_pack(const CostModel& model, const DotChoice& choice, ValueId id) {
  constexpr double kMostGrowth = 1.125;
  constexpr double kSlackElements = 4096;
  const DType type = model.kernel()[id].type;
  if (!model.varying(id).contains(choice.column()) || type == DType::Bool ||
      choice.stage.width() * bit_width(type) % 8 != 0) {
    return false;
  }
  std::set<int> buffers;
  double loaded_bits = 0;
  for (const ValueId part : model.computed_for(id)) {
    const Instruction& value = model.kernel()[part];
    const bool is_pure = value.is<inst::Constant>() || value.is<inst::Test>() || value.op();
    if ((!is_pure && !value.is_direct_load()) || !model.is_static(part)) return false;
    if (is_pure) continue;
    buffers.insert(value.buffer());
    if (model.varying(part).contains(choice.column()))
      loaded_bits += bits_in_panels(model, choice, part);
  }
  const std::optional<int64_t> now =
      buffers.size() == 1 ? model.constant_bits(*buffers.begin()) : std::nullopt;
  const double bits = bits_in_panels(model, choice, id);
  return now && bits <= loaded_bits &&
         bits <= (kMostGrowth * static_cast<double>(*now)) + (kSlackElements * bit_width(type));
}

/// A result that no store writes along the columns is transposed first.
double cost_of_turning_result(const CostModel& model, const DotChoice& choice) {
  constexpr double kTurning = 0.75;
  const tile::Kernel& kernel = model.kernel();
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    if (kernel[id].is<inst::Store>() && model.stride(id, choice.column()) == Expr(1)) return 0;
  }
  return kTurning / model.points(choice.stage.stage.inner);
}

}  // namespace

DotChoice start_choice(const CostModel& model, const StagePlan& stage, int vector_side, int column,
                       int vectors) {
  const Instruction& dot = model.first_root(stage.stage);
  DotChoice choice{stage};
  choice.stage.vector_axis = column;
  choice.stage.copies = vectors;
  choice.stage.lanes = std::min(static_cast<int>(model.target().vector_bytes / byte_size(dot.type)),
                                model.lanes({}, column));
  DotPlan& plan = choice.stage.dot.emplace();
  plan.vector_factor = dot.operands[vector_side];
  plan.scalar_factor = dot.operands[1 - vector_side];
  const tile::AxisSet own_rows = row_axes(model, choice) & model.varying(plan.scalar_factor);
  if (!own_rows.empty()) plan.row_axis = own_rows.last();
  return choice;
}

tile::AxisSet row_axes(const CostModel& model, const DotChoice& choice) {
  return (tileable_axes(model.kernel()) | choice.stage.stage.kept) -
         model.varying(choice.dot().vector_factor);
}

double planned_rows(const CostModel& model, const DotChoice& choice) {
  double rows = 1;
  for (const int axis : row_axes(model, choice).list()) rows *= model.planned_length(axis);
  return rows;
}

void choose_vector_source(const CostModel& model, tile::AxisSet other_axes, DotChoice& choice) {
  DotPlan& plan = choice.dot();
  const ValueId factor = plan.vector_factor;
  const int column = choice.column();
  const int lanes = choice.stage.lanes;
  if (model.kernel()[factor].reduces()) return;
  // From the factor backwards, so that as much as possible is computed ahead.
  const auto becomes_packed = [&](ValueId id) {
    if (can_pack(model, choice, id)) plan.packed.insert(plan.packed.begin(), id);
    return model.kernel()[id].reduces() || (!plan.packed.empty() && plan.packed.front() == id);
  };
  double in_place = 0;
  for (const ValueId id : tile::cone(model.kernel(), {&factor, 1}, becomes_packed)) {
    const bool is_packed = std::ranges::count(plan.packed, id) > 0;
    if (is_packed && id == factor) return;
    in_place += is_packed ? 1 : model.vector_work({&id, 1}, column, lanes);
  }
  PricedCopy cheapest =
      cheapest_copy(model, factor, other_axes | tile::AxisSet::of(column), column).value();
  if (const double straight = (in_place + 1) / lanes; straight <= cheapest.cost) {
    cheapest = {{factor, column, column, lanes, choice.stage.copies}, straight};
  } else {
    plan.packed.clear();
  }
  choice.vector_cost = cheapest.cost;
  plan.vector_copy = cheapest.copy;
}

bool serves_other_dots(const CostModel& model, const DotChoice& choice, ValueId id) {
  const tile::Kernel& kernel = model.kernel();
  return std::ranges::any_of(kernel.values, [&](const Instruction& other) {
    return other.is<inst::Dot>() && &other != &model.first_root(choice.stage.stage) &&
           std::ranges::count(tile::cone(kernel, other.operands), id) > 0;
  });
}

void add_cost_of_copies(const CostModel& model, DotChoice& choice) {
  const double reuse = model.tuning().factor_reuse;
  const double rows = planned_rows(model, choice);
  choice.stage.cost +=
      (choice.scalar_cost / std::min(model.planned_length(choice.column()), reuse)) +
      (choice.vector_cost / std::min(rows, reuse)) + cost_of_turning_result(model, choice);
}

}  // namespace frit::impl::simd
