#include <algorithm>

#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {
namespace {

std::string copy_text(const Copy& copy) {
  std::string text = copy.from == copy.to
                         ? fmt::format("copy %{} along i{}", copy.value, copy.to)
                         : fmt::format("transpose %{} from i{} to i{} in squares of {}", copy.value,
                                       copy.from, copy.to, copy.lanes);
  for (const auto& [unit, other, step] : copy.joins) {
    text += fmt::format(", i{} joined to i{} in steps of {}", other, unit, step);
  }
  return text;
}

std::vector<std::string> dot_lines(const StagePlan& stage) {
  const DotPlan& dot = stage.dot.value();
  std::vector<std::string> lines{fmt::format("vectors of %{}", dot.vector_factor)};
  if (dot.row_axis) lines.front() += fmt::format(" by {} rows along i{}", dot.rows, *dot.row_axis);
  if (dot.outer_row_axis) lines.front() += fmt::format(" and i{}", *dot.outer_row_axis);
  if (dot.window)
    lines.push_back(
        fmt::format("slide a window, {} taps at a time", std::max(dot.window->taps, 1)));
  if (dot.shared_scalars)
    lines.push_back(fmt::format("share scalars among the taps of i{}", dot.shared_scalars->axis));
  if (dot.fields)
    lines.push_back(fmt::format("take %{} from words along the depth", dot.fields->load));
  if (dot.fields && dot.fields->level)
    lines.push_back(fmt::format("look %{} up", *dot.fields->level));
  if (dot.block_scale)
    lines.push_back(fmt::format("scale each block by %{}", dot.block_scale->scale));
  if (dot.tiles) {
    lines.push_back(fmt::format("in tile registers, {} words at a time", dot.tiles->step_words));
  }
  for (const auto& [axis, length] : dot.depth_blocks) {
    lines.push_back(fmt::format("block i{} by {}", axis, length));
  }
  if (dot.squares) lines.emplace_back("in squares of two rows and two columns");
  if (dot.pairs) {
    for (const Copy& copy : {dot.pairs->scalars, dot.pairs->vectors}) {
      lines.push_back(copy_text(copy) + ", in pairs of bf16");
    }
  }
  if (dot.scalar_copy) lines.push_back(copy_text(*dot.scalar_copy));
  if (dot.vector_copy) lines.push_back(copy_text(*dot.vector_copy));
  if (dot.scale_copy) lines.push_back(copy_text(*dot.scale_copy));
  for (const tile::ValueId id : dot.packed) lines.push_back(fmt::format("pack %{} once", id));
  if (dot.prefetch) {
    lines.push_back(fmt::format("prefetch the next panel of %{}", dot.prefetch->load));
  }
  for (const auto& [load, distance] : dot.streamed) {
    lines.push_back(fmt::format("prefetch %{} {} ahead", load, distance));
  }
  if (dot.unrolls_steps) lines.emplace_back("unroll the steps");
  if (dot.runs_epilogue) lines.emplace_back("run the next stage on the registers");
  if (dot.prefetches_rows) lines.emplace_back("prefetch the next rows");
  if (dot.prefetches_depth) lines.emplace_back("prefetch the next block");
  return lines;
}

std::string stage_text(const StagePlan& plan) {
  std::string text = fmt::format("  stage %{}: ", join(plan.stage.roots, ", %"));
  text += plan.vector_axis
              ? fmt::format("{} x {} lanes along i{}\n", plan.copies, plan.lanes, *plan.vector_axis)
              : "scalar\n";
  const auto add = [&](const std::string& line) { text += fmt::format("    {}\n", line); };
  if (plan.sweep_rows > 0) add(fmt::format("sweep {} rows at a time", plan.sweep_rows));
  for (const auto& [axis, cuts] : plan.cuts) add(fmt::format("cut i{} at {}", axis, join(cuts)));
  for (const Copy& copy : plan.staged) add(copy_text(copy));
  if (plan.dot) std::ranges::for_each(dot_lines(plan), add);
  for (const tile::ValueId id : plan.keeps) add(fmt::format("keep %{}", id));
  for (const auto& [load, distance] : plan.prefetches) {
    add(fmt::format("prefetch %{} {} ahead", load, distance));
  }
  if (plan.streams) add("stream the stores");
  if (plan.joins_rows) add("join the rows");
  if (plan.aligned_store) add(fmt::format("align %{}", *plan.aligned_store));
  return text;
}

}  // namespace

std::string to_string(const Plan& plan) {
  std::string text;
  for (const int axis : plan.looped.list()) {
    text += fmt::format("  tile i{} by {}\n", axis, plan.tile[axis]);
  }
  if (plan.stream) {
    text += fmt::format("  stream i{} by {}\n", plan.stream->parts.axis, plan.stream->block);
  }
  if (const std::optional<RowScatter>& rows = plan.row_scatter) {
    text += fmt::format("  scatter whole rows, shared among {} owners\n", rows->owners);
    for (const tile::ValueId id : rows->prefetched) {
      text += fmt::format("  prefetch %{} {} updates ahead\n", id, rows->updates_ahead);
    }
  }
  for (const StagePlan& stage : plan.stages) text += stage_text(stage);
  return text;
}

}  // namespace frit::impl::simd
