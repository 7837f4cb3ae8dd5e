// How a tile of a factor gets into shared memory, and how it lies there.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "lower/simt/matrix/product.hpp"

namespace frit::impl::simt {

/// The axes of one dimension of a product, from the slowest to the fastest, and a tile's share.
struct Dimension {
  std::vector<int> axes;
  int tile = 1;

  /// An estimate of how many there are.
  [[nodiscard]] double tiles(const Problem& problem) const {
    return std::ceil(problem.points(axes) / tile);
  }
  bool operator==(const Dimension&) const = default;
};

struct TilePlan {
  Factor factor;
  Unit unit;
  int side = kLeft;
  Dimension outer;
  Dimension depth;

  int source_bits = 0;            ///< Of an element of the largest tensor that it is computed from.
  bool is_deep_in_memory = true;  ///< Its tensor is contiguous along the depth.
  bool is_deep_in_tile = true;
  int pitch = 0;  ///< From one contiguous line of the tile to the next, in elements.
  /// A thread copies pieces of `run` neighbours in memory, of each of `turn` lines. Only a tile
  /// that lies otherwise than its tensor has several lines in a piece.
  int run = 1;
  int turn = 1;
  bool is_async = false;
  /// The next tile waits in registers until all threads are done with this one. That takes another
  /// barrier, but half the shared memory.
  bool has_one_buffer = false;
  bool loads_matrices = false;

  [[nodiscard]] int lines() const { return is_deep_in_tile ? outer.tile : depth.tile; }
  [[nodiscard]] int line_length() const { return is_deep_in_tile ? depth.tile : outer.tile; }
  [[nodiscard]] int64_t elements() const { return int64_t{lines()} * pitch; }
  /// How many copies a pipeline of `stages` keeps.
  [[nodiscard]] int buffers(int stages) const {
    return is_async ? stages : std::min(stages, has_one_buffer ? 1 : 2);
  }
  [[nodiscard]] int64_t bytes(int stages) const;
  /// What each of `threads` holds in registers while it copies.
  [[nodiscard]] int64_t staged_elements(int threads) const;

  bool operator==(const TilePlan&) const = default;
};

[[nodiscard]] TilePlan plan_tile(const Problem& problem, const Product& product, int side,
                                 Dimension outer, Dimension depth, int threads);
[[nodiscard]] std::string to_string(const TilePlan& plan);

/// `axes`, ordered so that the accesses that `roots` need are contiguous along the last.
[[nodiscard]] std::vector<int> in_memory_order(const Problem& problem,
                                               std::span<const tile::ValueId> roots,
                                               tile::AxisSet axes);

/// The pitch at which the lanes that are served together touch different banks, if they hold lines
/// of `length` elements as `bits` says. It is a multiple of `least_bytes`.
[[nodiscard]] int padded_pitch(const Bits& bits, DType type, int length, int least_bytes);

}  // namespace frit::impl::simt
