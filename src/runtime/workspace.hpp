// Lays a program's intermediates out in one block of memory.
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

  [[nodiscard]] size_t region_count() const { return regions_.size(); }
  [[nodiscard]] size_t region_of(int temporary) const { return region_of_[temporary]; }
  /// Writes where each region starts, aligned to `kMemoryAlignment`, and gives the end of the last.
  [[nodiscard]] int64_t lay_out(std::span<const int64_t> sizes, std::span<int64_t> offsets) const;

 private:
  std::vector<std::vector<Expr>> regions_;  ///< The bytes of each one's tenants.
  std::vector<size_t> region_of_;
};

/// The room that `bytes` take in a workspace: a multiple of `kMemoryAlignment`.
[[nodiscard]] int64_t padded(int64_t bytes);

}  // namespace frit::impl
