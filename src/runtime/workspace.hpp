// Lays the intermediates of each piece out in one stretch of memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/program.hpp"

namespace frit::impl {

/// Intermediates that are never alive together share a region. Which do is decided once, from the
/// hints; how large each region is follows from the sizes of a run.
class WorkspacePlan {
 public:
  explicit WorkspacePlan(const Program& program);

  [[nodiscard]] size_t region_count(int piece) const { return regions_[piece].size(); }
  /// Among the regions of its piece.
  [[nodiscard]] size_t region_of(int temporary) const { return region_of_[temporary]; }
  /// Writes where each region starts, aligned to `kMemoryAlignment`, and gives the end of the last.
  [[nodiscard]] int64_t lay_out(int piece, std::span<const int64_t> sizes,
                                std::span<int64_t> offsets) const;

 private:
  using Region = std::vector<Expr>;  ///< The bytes of its tenants.

  [[nodiscard]] std::vector<Region> plan(const Program& program, int piece);

  std::vector<std::vector<Region>> regions_;  ///< By piece.
  std::vector<size_t> region_of_;
};

/// The room that `bytes` take in a workspace: a multiple of `kMemoryAlignment`.
[[nodiscard]] int64_t padded(int64_t bytes);

}  // namespace frit::impl
