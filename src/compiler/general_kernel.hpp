// A small kernel that runs once takes longer to compile than to run. So those that differ only in
// their sizes and strides, such as the packings of a network's weights, share one general kernel.
#pragma once

#include <optional>
#include <vector>

#include "kernel/tile.hpp"

namespace frit::impl {

struct GeneralKernel {
  tile::Kernel kernel;
  std::vector<Expr> arguments;  ///< By slot: the constant that each of its sizes stands for.
};

/// Turns the numbers in the extents, addresses and conditions of `kernel` into sizes. None unless
/// it is small, elementwise and static.
[[nodiscard]] std::optional<GeneralKernel> generalize(const tile::Kernel& kernel);

}  // namespace frit::impl
