#include "lower/simd/plan/choose_copies.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::ValueId;

/// Above this much work for each vector, a copy is neither unrolled nor made in squares.
constexpr double kLightWork = 24;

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

/// Whether a copy can compute `value` for the whole tile, outside the loops of its stage.
bool is_hoistable(const CostModel& model, ValueId value) {
  constexpr double kMostInnerPoints = 64;
  const tile::Kernel& kernel = model.kernel();
  const AxisSet inner = model.varying(value) - kernel.parallel_axes();
  const auto is_short = [&](int axis) {
    const tile::Axis& properties = kernel.axes[axis];
    return !properties.window && !properties.streamed && model.length(axis) <= kMostInnerPoints;
  };
  return std::ranges::all_of(inner.list(), is_short) && model.points(inner) <= kMostInnerPoints &&
         !kernel[value].reduces() && !kernel[value].is<inst::Store>() &&
         std::ranges::none_of(model.computed_for(value), [&](ValueId id) {
           return kernel[id].is<inst::Check>() || kernel[id].is<inst::Test>() ||
                  is_packed(kernel[id].type);
         });
}

/// How often the loops of `stage` compute each element of `value`. Those inside the loop over the
/// vectors keep it in a register.
double repeats(const CostModel& model, const Plan& plan, const StagePlan& stage, ValueId value) {
  double count = 1;
  for (const int axis : (plan.looped - model.varying(value)).list()) {
    count *= plan.covered(model, axis);
  }
  const double rows = model.points(stage.stage.inner - model.varying(value));
  if (!stage.reduces) return count * rows;
  return stage.sweep_rows > 0 ? count * std::ceil(rows / stage.sweep_rows) : count;
}

/// The axis to compute `value` along ahead of `stage`, if its loops would repeat much work on it,
/// or would compute it for one row at a time.
std::optional<int> hoisting_axis(const CostModel& model, const Plan& plan, const StagePlan& stage,
                                 ValueId value) {
  constexpr double kLeastRepeats = 4;
  constexpr double kRepeatedWork = 8;
  constexpr double kLeastRows = 8;
  constexpr double kScalarWork = 20;
  const int vector_axis = stage.vector_axis.value();
  const std::vector<int> axes = (model.varying(value) & plan.looped).list();
  if (axes.empty() || !is_hoistable(model, value)) return std::nullopt;
  const std::vector<ValueId> values = model.computed_for(value);
  if (model.varying(value).contains(vector_axis) && plan.looped.contains(vector_axis)) {
    const double work = model.vector_work(values, vector_axis, stage.lanes);
    const bool pays = repeats(model, plan, stage, value) >= kLeastRepeats &&
                      work > std::min(kRepeatedWork, model.work(values, vector_axis));
    return pays ? std::optional(vector_axis) : std::nullopt;
  }
  if (!model.kernel().parallel_axes().includes(model.varying(value))) return std::nullopt;
  const int axis = axes.back();
  const double rows = plan.covered(model, axis);
  const double work = model.work(values, axis);
  const double in_vectors = model.vector_work(values, axis, model.lanes(values, axis));
  const bool pays = rows >= kLeastRows && work >= kScalarWork && 2 * in_vectors < rows * work;
  return pays ? std::optional(axis) : std::nullopt;
}

void hoist_values(const CostModel& model, const Plan& plan, StagePlan& stage) {
  // From the results backwards, so that the last value of each chain is the one that is copied.
  const auto becomes_copy = [&](ValueId id) {
    if (std::ranges::count(stage.staged, id, &Copy::value) > 0 || plan.packs(id)) return true;
    const std::optional<int> axis = hoisting_axis(model, plan, stage, id);
    if (axis) {
      stage.staged.push_back({id, *axis, *axis, model.lanes(model.computed_for(id), *axis)});
    }
    return axis.has_value();
  };
  std::ignore = tile::cone(model.kernel(), stage.stage.roots, becomes_copy);
}

}  // namespace

Copy transposing_copy(const CostModel& model, ValueId value, int from, int to) {
  const int64_t element_bytes = std::max<int64_t>(byte_size(model.kernel()[value].type), 4);
  const auto most = static_cast<int>(model.target().vector_bytes / element_bytes);
  return {value, from, to, std::min({most, model.lanes({}, from), model.lanes({}, to)})};
}

std::optional<PricedCopy> priced(const CostModel& model, Copy copy, double length) {
  constexpr double kLoopOverhead = 2;
  constexpr int kMostVectors = 4;
  const std::vector<ValueId> values = model.computed_for(copy.value);
  const bool is_light = model.work(values, copy.from) <= kLightWork;
  const double vectors = std::ceil(length / copy.lanes);
  double per_vector = model.vector_work(values, copy.from, copy.lanes) + 1;
  if (copy.from != copy.to) {
    if (!is_light) return std::nullopt;
    per_vector += 2 * std::log2(copy.lanes);
  } else if (is_light) {
    while (copy.vectors < kMostVectors && 2 * copy.vectors <= vectors) copy.vectors *= 2;
  }
  return PricedCopy{std::move(copy), ((per_vector * vectors) + kLoopOverhead) / length};
}

std::optional<PricedCopy> cheapest_copy(const CostModel& model, ValueId value, AxisSet axes,
                                        std::optional<int> to) {
  const std::vector<ValueId> values = model.computed_for(value);
  std::optional<PricedCopy> best;
  for (const int from : (axes & model.varying(value)).list()) {
    const Copy copy = to.value_or(from) != from
                          ? transposing_copy(model, value, from, *to)
                          : Copy{value, from, from, model.lanes(values, from)};
    const std::optional<PricedCopy> candidate = priced(model, copy, model.length(from));
    if (candidate && (!best || candidate->cost <= best->cost)) best = candidate;
  }
  return best;
}

void choose_copies(const CostModel& model, Plan& plan) {
  constexpr double kShortest = 4;
  std::map<ValueId, int> contiguous_along;
  for (StagePlan& stage : plan.stages) {
    const ValueId root = stage.stage.roots.front();
    const bool is_dot = model.kernel()[root].is<inst::Dot>();
    if (is_dot && !stage.dot) copy_costly_factors(model, plan, stage);
    if (!stage.vector_axis) continue;
    if (!stage.dot) hoist_values(model, plan, stage);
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
