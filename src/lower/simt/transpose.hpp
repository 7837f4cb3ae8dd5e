// The form of a pointwise kernel whose tensors are contiguous along two different axes. A block
// takes a square of both, and turns what lies across its own direction in shared memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lower/simt/problem.hpp"

namespace frit::impl::simt {

struct TransposePlan {
  int threads = 0;
  int side = 0;
  Grain along;                        ///< The direction in which threads compute.
  Grain across;                       ///< The other.
  std::vector<tile::ValueId> turned;  ///< The loads and stores that are contiguous `across`.
};

[[nodiscard]] std::optional<TransposePlan> plan_transpose(const Problem& problem);
[[nodiscard]] std::string to_string(const TransposePlan& plan);

[[nodiscard]] Lowered lower_transpose(const Problem& problem, const TransposePlan& plan);

}  // namespace frit::impl::simt
