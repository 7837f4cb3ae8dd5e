#include "lower/simd/plan.hpp"

namespace frit::impl::simd {
namespace {

std::string stage_text(const StagePlan& plan) {
  std::string text = fmt::format("  stage %{}: ", join(plan.stage.roots, ", %"));
  text += plan.vector_axis
              ? fmt::format("{} x {} lanes along i{}\n", plan.copies, plan.lanes, *plan.vector_axis)
              : "scalar\n";
  const auto add = [&](const std::string& line) { text += fmt::format("    {}\n", line); };
  if (plan.sweep_rows > 0) add(fmt::format("sweep {} rows at a time", plan.sweep_rows));
  for (const auto& [axis, cuts] : plan.cuts) add(fmt::format("cut i{} at {}", axis, join(cuts)));
  for (const auto& [load, from, to, side] : plan.transpositions) {
    add(fmt::format("transpose %{} from i{} to i{} in squares of {}", load, from, to, side));
  }
  for (const tile::ValueId id : plan.keeps) add(fmt::format("keep %{}", id));
  for (const auto& [load, distance] : plan.prefetches) {
    add(fmt::format("prefetch %{} {} ahead", load, distance));
  }
  if (plan.streams) add("stream the stores");
  return text;
}

}  // namespace

std::string to_string(const Plan& plan) {
  std::string text;
  for (const int axis : plan.looped.list()) {
    text += fmt::format("  tile i{} by {}\n", axis, plan.tile[axis]);
  }
  for (const StagePlan& stage : plan.stages) text += stage_text(stage);
  return text;
}

}  // namespace frit::impl::simd
