// Distributes a tile kernel over a CPU's threads and vector lanes.
#pragma once

#include <span>

#include "lower/common/lowered.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

[[nodiscard]] Lowered lower(const tile::Kernel& source, const Target& target,
                            std::span<const BufferTraits> buffers);

}  // namespace frit::impl::simd
