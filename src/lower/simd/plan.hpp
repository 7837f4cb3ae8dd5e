// How a tile kernel is cut up for a CPU. A plan changes speed, and the order of a sum; nothing
// else.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/tile.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

/// A load whose tile is first copied to scratch memory with `from` and `to` swapped.
struct Transposition {
  tile::ValueId load = 0;
  int from = 0;  ///< The axis that it is contiguous along.
  int to = 0;
  int side = 0;  ///< Of the squares that are transposed in registers.
};

/// Asks the cache for what `load` will read `distance` elements further on.
struct Prefetch {
  tile::ValueId load = 0;
  Expr distance;
};

struct StagePlan {
  tile::Stage stage;
  bool reduces = false;

  std::optional<int> vector_axis;
  int lanes = 1;
  int copies = 1;  ///< How many vectors one step of the loop handles.
  /// The few vectors left after the last whole step are masked, even those that are full.
  bool masks_are_cheap = false;
  /// A reduction that is vectorised along a parallel axis runs across the whole tile a few rows at
  /// a time, with its totals in scratch memory, so that it reads memory in long runs.
  int sweep_rows = 0;

  /// By axis: where its loop is cut, so that conditions on it are decided in each piece.
  std::map<int, std::vector<Expr>> cuts;
  std::vector<Transposition> transpositions;
  std::vector<tile::ValueId> keeps;  ///< Saved in scratch memory for later stages.
  std::vector<Prefetch> prefetches;
  bool streams = false;  ///< Its stores pass the cache by.
};

struct Plan {
  /// By axis: how many coordinates of a parallel axis one task takes.
  std::vector<int64_t> tile;
  /// The parallel axes that each stage loops over. A task has one coordinate on the others.
  tile::AxisSet looped;
  std::vector<StagePlan> stages;
};

[[nodiscard]] Plan make_plan(const tile::Kernel& kernel, const Target& target);
[[nodiscard]] std::string to_string(const Plan& plan);

}  // namespace frit::impl::simd
