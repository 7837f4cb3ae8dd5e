#include "lower/simt/plan/transpose_plan.hpp"

#include <algorithm>

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::ValueId;

constexpr int kSmallSide = 32;
constexpr int kLargeSide = 64;
constexpr int kWidestRun = 8;
constexpr int64_t kSquaresBytes = 36 << 10;

/// The accesses that move along `axis`, but not contiguously.
std::vector<ValueId> strided_along(const Problem& problem, int axis) {
  std::vector<ValueId> ids = problem.all_values();
  std::erase_if(ids, [&](ValueId id) {
    const tile::Instruction& value = problem.kernel[id];
    const bool is_plain = value.is<inst::Store>() || value.is_direct_load();
    return !is_plain || !problem.varying[id].contains(axis) ||
           find_grain(problem, {&id, 1}, AxisSet::of(axis)).bytes > 0;
  });
  return ids;
}

void fit_width(const Problem& problem, Grain& grain) {
  grain.width = std::min({grain.width, kWidestRun, problem.alignment({&grain.axis, 1})});
}

}  // namespace

std::optional<TransposePlan> plan_transpose(const Problem& problem) {
  const AxisSet axes = problem.kernel.parallel_axes();
  if (axes.size() < 2 || axes.size() < std::ssize(problem.kernel.axes) ||
      tile::scatters(problem.kernel)) {
    return std::nullopt;
  }
  TransposePlan plan{.along = find_grain(problem, problem.all_values(), axes)};
  const std::vector<ValueId> strided = strided_along(problem, plan.along.axis);
  plan.across = find_grain(problem, strided, axes - AxisSet::of(plan.along.axis));
  const double shorter = std::min(problem.points(AxisSet::of(plan.along.axis)),
                                  problem.points(AxisSet::of(plan.across.axis)));
  // The cache serves a small tensor, or the few lines of a thin one, well enough.
  constexpr double kLeastShare = 1.0 / 16;
  if (plan.across.bytes <= kLeastShare * plan.along.bytes || shorter < kSmallSide / 2.0) {
    return std::nullopt;
  }

  int64_t words = 0;
  for (const ValueId id : strided) {
    if (find_grain(problem, {&id, 1}, AxisSet::of(plan.across.axis)).bytes == 0) continue;
    const int needed = words_of(problem.kernel[id].type);
    if (4 * (words + needed) * square_words(kSmallSide) > kSquaresBytes) break;
    words += needed;
    plan.turned.push_back(id);
  }
  constexpr double kMostCostOfLarge = 200;
  const bool is_large = shorter >= kLargeSide &&
                        4 * words * square_words(kLargeSide) <= kSquaresBytes &&
                        problem.cost(problem.all_values()) <= kMostCostOfLarge;
  plan.side = is_large ? kLargeSide : kSmallSide;
  // No more than cover `side` lines of the widest runs.
  plan.threads = plan.side * kBanks / kWidestRun;
  fit_width(problem, plan.along);
  fit_width(problem, plan.across);
  return plan;
}

std::string to_string(const TransposePlan& plan) {
  return fmt::format("  transpose: {} threads on squares of {}, {} along i{} and {} along i{}\n",
                     plan.threads, plan.side, plan.along.width, plan.along.axis, plan.across.width,
                     plan.across.axis);
}

}  // namespace frit::impl::simt
