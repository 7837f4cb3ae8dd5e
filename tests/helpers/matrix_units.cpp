#include "helpers/matrix_units.hpp"

#include <algorithm>
#include <list>
#include <span>
#include <tuple>

namespace frit::impl::testing {
namespace {

/// Codegen emulates an instruction whose name it does not know.
std::span<const DotInstruction> emulated(const Target& row) {
  static std::list<std::vector<DotInstruction>> kept;
  auto& instructions = kept.emplace_back(row.dot_instructions.begin(), row.dot_instructions.end());
  for (DotInstruction& each : instructions) each.name = "emulated";
  return instructions;
}

}  // namespace

std::vector<CompileOptions> with_each_matrix_unit(const std::vector<int>& frozen, MathModes modes) {
  std::vector<CompileOptions> options;
  for (const Target& row : cpu_targets()) {
    Target target = runs_on_host(row) ? row : host_target();
    if (!runs_on_host(row)) {
      const auto uses_tiles = [](const DotInstruction& each) { return each.tile_side > 0; };
      if (std::ranges::any_of(row.dot_instructions, uses_tiles)) continue;
      target.dot_instructions = emulated(row);
    }
    const auto traits = [](const DotInstruction& each) {
      return std::tie(each.name, each.factors, each.takes_squares);
    };
    const auto is_alike = [&](const CompileOptions& other) {
      return other.target.vector_bytes == target.vector_bytes &&
             std::ranges::equal(other.target.dot_instructions, target.dot_instructions, {}, traits,
                                traits);
    };
    if (std::ranges::any_of(options, is_alike)) continue;
    target.tuning.cores = 2;  // The number of kernels depends on it.
    target.tuning.l2_bytes = 64 << 10;
    options.push_back({.target = target, .modes = modes, .frozen_inputs = frozen});
  }
  return options;
}

}  // namespace frit::impl::testing
