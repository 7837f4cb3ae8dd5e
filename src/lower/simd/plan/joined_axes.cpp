#include "lower/simd/plan/joined_axes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::ValueId;

/// That of two steps at the usual sizes.
Proportion guess_proportion(const Expr& first, const Expr& second) {
  constexpr double kLongest = 1e15;
  const auto a = static_cast<int64_t>(std::clamp(estimate(first), -kLongest, kLongest));
  const auto b = static_cast<int64_t>(std::clamp(estimate(second), -kLongest, kLongest));
  if (a == 0) return {0, 1};
  const int64_t common = std::gcd(a, b) * (a < 0 ? -1 : 1);
  return {a / common, b / common};
}

std::optional<Copy::Join> find_join(const CostModel& model, ValueId value, int unit, int other) {
  const std::optional<Proportion> steps = find_proportion(model, value, unit, other);
  if (!steps || steps->first != 1 || steps->second == 0) return std::nullopt;
  return Copy::Join{unit, other, steps->second};
}

}  // namespace

bool can_join_axes_of(const CostModel& model, ValueId value) {
  return std::ranges::none_of(tile::cone(model.kernel(), {&value, 1}), [&](ValueId id) {
    const tile::Instruction& part = model.kernel()[id];
    return part.reduces() || part.is<inst::Check>() || is_packed(part.type);
  });
}

std::optional<Proportion> find_proportion(const CostModel& model, ValueId value, int first_axis,
                                          int second_axis) {
  std::optional<Proportion> found;
  for (const ValueId id : model.computed_for(value)) {
    std::vector<Expr> exprs = model.kernel()[id].conditions;
    exprs.push_back(model.kernel()[id].expr);
    for (const Expr& expr : exprs) {
      const std::optional<Expr> first = coefficient_of(expr, first_axis);
      const std::optional<Expr> second = coefficient_of(expr, second_axis);
      if (!first || !second) return std::nullopt;
      if (*first == 0 && *second == 0) continue;
      if (!found) found = guess_proportion(*first, *second);
      if (*first * found->second != *second * found->first) return std::nullopt;
    }
  }
  return found;
}

double join_windows(const CostModel& model, AxisSet places, AxisSet taps, Copy& copy) {
  constexpr double kOuterPlaces = 4;  // A task takes about so many along all but the last axis.
  constexpr double kLeastSaving = 0.9;
  if (copy.from != copy.to || !can_join_axes_of(model, copy.value)) return 1;
  double share = 1;
  for (const int place : places.list()) {
    for (const int tap : taps.list()) {
      std::optional<Copy::Join> join = find_join(model, copy.value, place, tap);
      if (!join) join = find_join(model, copy.value, tap, place);
      if (!join) continue;
      const auto length = [&](int axis) {
        const double whole = model.planned_length(axis);
        return axis == place && place != places.last() ? std::min(whole, kOuterPlaces) : whole;
      };
      const double joined = length(join->unit) +
                            (std::abs(static_cast<double>(join->step)) * (length(join->other) - 1));
      if (joined > kLeastSaving * length(place) * length(tap)) continue;
      share *= joined / (length(place) * length(tap));
      if (copy.from == join->other || copy.from == join->unit) {
        copy.from = copy.to = join->unit;
        copy.lanes = std::max(copy.lanes, model.lanes(model.computed_for(copy.value), place));
      }
      copy.joins.push_back(*join);
      taps = taps - AxisSet::of(tap);
      break;
    }
  }
  return share;
}

std::optional<PricedCopy> copy_from_joined_axes(const CostModel& model, ValueId value,
                                                AxisSet depth, int to) {
  if (!can_join_axes_of(model, value)) return std::nullopt;
  const auto whole_length = [&](int axis) {
    const tile::Axis& properties = model.kernel().axes[axis];
    return properties.window ? 0 : properties.extent.as_constant().value_or(0);
  };
  std::optional<PricedCopy> best;
  for (const int unit : depth.list()) {
    Copy copy = transposing_copy(model, value, to, to);
    copy.from = unit;
    int64_t length = whole_length(unit);
    for (AxisSet rest = depth - AxisSet::of(unit); length > 0;) {
      const std::vector<int> axes = rest.list();
      const auto next = std::ranges::find_if(axes, [&](int other) {
        const std::optional<Copy::Join> join = find_join(model, value, unit, other);
        return join && join->step == length && whole_length(other) > 0;
      });
      if (next == axes.end()) break;
      copy.joins.push_back({unit, *next, length});
      length *= whole_length(*next);
      rest = rest - AxisSet::of(*next);
    }
    if (copy.joins.empty()) continue;
    const std::optional<PricedCopy> candidate = priced(model, copy, static_cast<double>(length));
    if (candidate && (!best || candidate->cost < best->cost)) best = candidate;
  }
  return best;
}

}  // namespace frit::impl::simd
