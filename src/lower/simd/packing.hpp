// Constants that are laid out once in the panels that a dot reads.
#pragma once

#include <vector>

#include "kernel/tile.hpp"
#include "lower/simd/plan.hpp"

namespace frit::impl::simd {

struct Packing {
  tile::Kernel kernel;  ///< Reads the constant as buffer 0, and writes its panels as buffer 1.
  int source = 0;       ///< The numbers of the constant and of its panels in the dot's kernel.
  int destination = 0;
  DType type = DType::F32;
  int64_t elements = 0;  ///< Of the panels.
};

/// Makes the packed loads of `plan` read panels, and gives the packing of each. Panels take the
/// number of their constant if nothing else reads that, and otherwise one from `buffer_count` on.
[[nodiscard]] std::vector<Packing> pack_constants(tile::Kernel& kernel, const Plan& plan,
                                                  int buffer_count);

}  // namespace frit::impl::simd
