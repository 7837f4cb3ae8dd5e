// The tiles of a factor in shared memory: copies into them, and fragments out of them.
#pragma once

#include <span>
#include <vector>

#include "lower/simt/emit/thread.hpp"
#include "lower/simt/matrix/tile_plan.hpp"

namespace frit::impl::simt {

/// A place in a factor or in one of its tiles. For sums, they stand for a row and a column.
struct Cell {
  Expr outer;
  Expr depth;

  Cell operator+(const Cell& other) const { return {outer + other.outer, depth + other.depth}; }
  auto operator<=>(const Cell&) const = default;
};

/// The cell that the thread holds as `element` of a fragment.
[[nodiscard]] Cell cell_of(Thread& thread, const Layout& layout, int element);

class SharedTile {
 public:
  /// `batch` has the coordinates that the whole block shares.
  SharedTile(Thread& thread, const TilePlan& plan, Point batch, int stages);

  [[nodiscard]] const TilePlan& plan() const { return plan_; }
  /// Which of the buffers holds the tile with the given `number` in a pipeline.
  [[nodiscard]] Expr buffer_of(const Expr& number) const;

  /// Issues the loads for the tile that starts at `corner`, for a `copy` to use later.
  void fetch(const Cell& corner);
  /// Fills a buffer. Past the end of the depth it holds zeros, and past that of the outer axes some
  /// other elements. An asynchronous copy is left for the caller to commit and await.
  void copy(const Cell& corner, const Expr& buffer);
  /// Puts the thread's `elements` of the factor's value into the first buffer.
  void put(std::span<const Cell> cells, const lane::Values& elements);

  /// The thread's fragments of `count` units that follow each other outwards from `first`.
  [[nodiscard]] lane::Values fragments(const Expr& buffer, const Cell& first, int count);

 private:
  /// What a thread copies at once.
  struct Piece {
    std::vector<Cell> cells;
    Conditions conditions;  ///< Whether there is such a piece.
  };

  [[nodiscard]] Piece piece(const Expr& number) const;
  [[nodiscard]] std::vector<Piece> pieces() const;
  [[nodiscard]] Points points_of(const Cell& corner, const Piece& piece) const;
  [[nodiscard]] Expr offset_of(const Cell& cell) const;
  [[nodiscard]] bool copy_async(const Points& points, const Piece& piece, const Expr& start);
  [[nodiscard]] lane::Values load_matrices(const Expr& start, int count);

  Thread& thread_;
  const TilePlan& plan_;
  Point batch_;
  Space outer_;
  Space depth_;
  int buffers_;
  Region region_;
};

}  // namespace frit::impl::simt
