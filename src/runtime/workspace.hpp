// Lays the intermediates of each piece out in one stretch of memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/program.hpp"

namespace frit::impl {

/// Intermediates that are never alive together share a region. Which do is decided once, from the
/// hints; how large each region is follows from the sizes of a run.
///
/// Each lies in the middle of its region, so those of one size have the same *place*. Workers take
/// the parts of a tensor in order, and a worker then mostly writes what is already in its cache, or
/// in a neighbour's. At the start of the region, all of a small tensor would be in the first's.
class WorkspacePlan {
 public:
  explicit WorkspacePlan(const Program& program);

  [[nodiscard]] size_t place_count(int piece) const { return pieces_[piece].bytes.size(); }
  /// Among the places of its piece.
  [[nodiscard]] size_t place_of(int temporary) const { return place_of_[temporary]; }
  /// Writes where each place starts, aligned to `kMemoryAlignment`, and gives the end of them all.
  [[nodiscard]] int64_t lay_out(int piece, std::span<const int64_t> sizes,
                                std::span<int64_t> offsets) const;

 private:
  struct Places {
    std::vector<Expr> bytes;
    std::vector<std::vector<size_t>> regions;  ///< The places in each.
  };

  [[nodiscard]] Places plan(const Program& program, int piece);

  std::vector<Places> pieces_;
  std::vector<size_t> place_of_;
};

/// The room that `bytes` take in a workspace: a multiple of `kMemoryAlignment`.
[[nodiscard]] int64_t padded(int64_t bytes);

}  // namespace frit::impl
