#include "lower/simd/plan_copy.hpp"

#include <algorithm>
#include <cmath>

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::ValueId;

/// Above this much work for each vector, a copy is neither unrolled nor made in squares.
constexpr double kLightWork = 24;

PricedCopy priced(const CostModel& model, std::span<const ValueId> values, Copy copy) {
  constexpr double kLoopOverhead = 2;
  constexpr int kMostVectors = 4;
  const double vectors = std::ceil(model.length(copy.from) / copy.lanes);
  double per_vector = model.vector_work(values, copy.from, copy.lanes) + 1;
  if (copy.from != copy.to) {
    per_vector += 2 * std::log2(copy.lanes);
  } else if (model.work(values, copy.from) <= kLightWork) {
    while (copy.vectors < kMostVectors && 2 * copy.vectors <= vectors) copy.vectors *= 2;
  }
  return {copy, ((per_vector * vectors) + kLoopOverhead) / model.length(copy.from)};
}

void copy_costly_factors(const CostModel& model, const Plan& plan, StagePlan& stage) {
  constexpr double kCostlyWork = 6;
  const tile::Kernel& kernel = model.kernel();
  const AxisSet axes = plan.looped | stage.stage.axes();
  for (const ValueId factor : kernel[stage.stage.roots.front()].operands) {
    const bool is_reused = !model.varying(factor).includes(axes);
    if (kernel[factor].reduces() || !is_reused) continue;
    if (model.work(model.computed_for(factor), std::nullopt) < kCostlyWork) continue;
    if (const auto cheapest = cheapest_copy(model, factor, axes, std::nullopt)) {
      stage.staged.push_back(cheapest->copy);
    }
  }
}

void copy_reused_gathers(const CostModel& model, const Plan& plan, StagePlan& stage) {
  constexpr double kLeastReuse = 4;
  const tile::Kernel& kernel = model.kernel();
  const int axis = stage.vector_axis.value();
  for (const ValueId id : tile::cone(kernel, stage.stage.roots)) {
    const AxisSet varying = model.varying(id);
    if (kernel[id].opcode != tile::Opcode::Load || !kernel[id].operands.empty() ||
        !kernel.parallel_axes().includes(varying) ||
        model.vector_work({&id, 1}, axis, stage.lanes) <= stage.lanes ||
        std::ranges::count(stage.staged, id, &Copy::value) > 0) {
      continue;
    }
    // Loops inside that of the vector axis keep it in a register anyway.
    double reuse = 1;
    for (const int outer : (plan.looped - varying).list()) {
      reuse *= std::min(model.length(outer), static_cast<double>(plan.tile[outer]));
    }
    if (reuse >= kLeastReuse) stage.staged.push_back({id, axis, axis, stage.lanes});
  }
}

}  // namespace

Copy transposing_copy(const CostModel& model, ValueId value, int from, int to) {
  const int64_t element_bytes = std::max<int64_t>(byte_size(model.kernel()[value].type), 4);
  const auto most = static_cast<int>(model.target().vector_bytes / element_bytes);
  return {value, from, to, std::min({most, model.lanes({}, from), model.lanes({}, to)})};
}

std::optional<PricedCopy> cheapest_copy(const CostModel& model, ValueId value, AxisSet axes,
                                        std::optional<int> to) {
  const std::vector<ValueId> values = model.computed_for(value);
  std::optional<PricedCopy> best;
  for (const int from : (axes & model.varying(value)).list()) {
    const bool transposes = to.value_or(from) != from;
    if (transposes && model.work(values, from) > kLightWork) continue;
    const PricedCopy candidate =
        priced(model, values,
               transposes ? transposing_copy(model, value, from, *to)
                          : Copy{value, from, from, model.lanes(values, from)});
    if (!best || candidate.cost <= best->cost) best = candidate;
  }
  return best;
}

void choose_copies(const CostModel& model, Plan& plan) {
  constexpr double kShortest = 4;
  std::map<ValueId, int> contiguous_along;
  for (StagePlan& stage : plan.stages) {
    const ValueId root = stage.stage.roots.front();
    const bool is_dot = model.kernel()[root].opcode == tile::Opcode::Dot;
    if (is_dot && !stage.dot) copy_costly_factors(model, plan, stage);
    if (!stage.vector_axis) continue;
    if (!stage.dot) copy_reused_gathers(model, plan, stage);
    const int to = *stage.vector_axis;
    for (const ValueId id : tile::cone(model.kernel(), stage.stage.roots)) {
      const auto from = contiguous_along.find(id);
      if (from == contiguous_along.end() || from->second == to || !model.varying(id).contains(to) ||
          std::min(model.length(to), model.length(from->second)) < kShortest) {
        continue;
      }
      stage.staged.insert(stage.staged.begin(), transposing_copy(model, id, from->second, to));
      from->second = to;
    }
    if (is_dot && !stage.stage.inner.contains(to)) contiguous_along[root] = to;
  }
}

}  // namespace frit::impl::simd
