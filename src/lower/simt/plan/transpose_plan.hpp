// The form of a pointwise kernel whose tensors are contiguous along two different axes. A block
// takes a square of both, and turns what lies across its own direction in shared memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lower/simt/plan/problem.hpp"

namespace frit::impl::simt {

// Each element takes words of its own, in rows that are one word longer than the square. So moving
// by one along either axis moves by one bank. Each 32 threads take `width` lines of 32 elements,
// and at each moment touch every `width`th element of each line, which is every bank once.
inline constexpr int kBanks = 32;

[[nodiscard]] inline int words_of(DType type) {
  return bit_width(type) == 64 ? 2 : 1;
}

[[nodiscard]] inline int64_t square_words(int side) {
  return int64_t{side} * (side + 1);
}

struct TransposePlan {
  int threads = 0;
  int side = 0;
  Grain along;                        ///< The direction in which threads compute.
  Grain across;                       ///< The other.
  std::vector<tile::ValueId> turned;  ///< The loads and stores that are contiguous `across`.
};

[[nodiscard]] std::optional<TransposePlan> plan_transpose(const Problem& problem);
[[nodiscard]] std::string to_string(const TransposePlan& plan);

}  // namespace frit::impl::simt
