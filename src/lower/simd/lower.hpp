// Distributes a tile kernel over a CPU's threads and vector lanes.
#pragma once

#include <string>
#include <vector>

#include "kernel/lane.hpp"
#include "kernel/tile.hpp"
#include "lower/simd/packing.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

struct Lowered {
  lane::Function function;
  std::string choices;  ///< The plan, for people to read.
  Expr tasks;
  Expr scratch_bytes;                  ///< For each thread.
  Expr elements;                       ///< The points of the largest stage.
  double nanoseconds_per_element = 0;  ///< A rough estimate, for one core.
  std::vector<Packing> packings;       ///< Each has to run once, before the function does.
};

/// `constants` has an entry for each of the kernel's buffers.
[[nodiscard]] Lowered lower(const tile::Kernel& source, const Target& target,
                            ConstantSizes constants);

}  // namespace frit::impl::simd
