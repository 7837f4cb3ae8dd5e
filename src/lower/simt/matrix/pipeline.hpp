// The loop that brings tiles into shared memory while the earlier ones are multiplied.
#pragma once

#include <functional>
#include <vector>

#include "lower/simt/matrix/shared_tile.hpp"

namespace frit::impl::simt {

/// The tile number `n` of a factor starts at `corner + n * step`.
struct Track {
  SharedTile* tile = nullptr;
  Cell corner;
  Cell step;
};

struct Pipeline {
  std::vector<Track> tracks;
  std::vector<Track> fixed;  ///< Tiles that are copied once, and serve every step.
  int stages = 1;            ///< That the tiles were made for. One serves only a single step.
  Expr begin;
  Expr end;
  Expr extent;  ///< No `end` is greater.
};

/// Runs `body` for each number in [begin, end), at which all threads agree, once the tiles of that
/// number are in their buffers. No thread may still be reading those when it starts.
lane::Values run_pipeline(Thread& thread, const Pipeline& pipeline, const lane::Values& initial,
                          const Indices::LoopBody& body);

/// A wave's part of a block's sums.
struct WaveTile {
  int row_units = 1;
  int column_units = 1;
  Expr first_row;
  Expr first_column;

  /// A vector for each unit, row by row.
  [[nodiscard]] lane::Values zeros(lane::Builder& builder, const Unit& unit) const;
  /// The thread's cells, in the order of `elements_of` those vectors.
  [[nodiscard]] std::vector<Cell> cells(Thread& thread, const Unit& unit) const;
};

[[nodiscard]] lane::Values elements_of(const lane::Values& vectors);

/// A wave's fragments of a factor, at some depth of its tile.
using Fragments = std::function<lane::Values(const Expr& depth)>;
[[nodiscard]] Fragments fragments_of(SharedTile& tile, const Expr& number, const WaveTile& wave);

/// Adds the products along `depth` to `sums`. If `may_loop`, the depths need not be constants.
[[nodiscard]] lane::Values multiply(Thread& thread, const Unit& unit, int depth,
                                    const Fragments& left, const Fragments& right,
                                    const lane::Values& sums, bool may_loop = true);

}  // namespace frit::impl::simt
