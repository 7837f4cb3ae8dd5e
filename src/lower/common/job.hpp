#pragma once

#include <span>

#include "lower/common/departure.hpp"
#include "lower/common/lowered.hpp"
#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// A kernel, with all that a plan for it rests on.
struct LoweringJob {
  const tile::Kernel& kernel;
  const Target& target;
  std::span<const BufferTraits> buffers;
  FpmathMode fpmath = FpmathMode::Strict;
  Departure departure{};
};

}  // namespace frit::impl
