// How large a graph may be. docs/limits.md states these for users.
#pragma once

#include <cstdint>

namespace frit::impl {

inline constexpr int kMaxRank = 32;
inline constexpr int kMaxNodes = 2'000'000;
/// How deep branches and loops may nest.
inline constexpr int kMaxSubgraphDepth = 32;
/// Of inputs, of outputs and of sizes, each.
inline constexpr int kMaxDeclarations = 100'000;
/// A value has at most 2 to the power of this many elements, which leaves the passes room to count
/// its bits and its tiles in 64 bits. An empty axis counts as 1, since reducing it leaves the rest.
inline constexpr int kMaxElementsLog2 = 48;

}  // namespace frit::impl
