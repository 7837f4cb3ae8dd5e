// What is known of the factors of a dot.
#pragma once

#include <vector>

#include "kernel/tile.hpp"
#include "symbolic/interval.hpp"

namespace frit::impl::schedule {

/// That of an integer type of up to 32 bits. Any other has no bounds.
[[nodiscard]] Interval range_of(DType type);
[[nodiscard]] bool is_within(Interval inner, Interval outer);

/// By value: what it lies within, if it is an integer.
[[nodiscard]] std::vector<Interval> find_ranges(const tile::Kernel& kernel);

/// The rows or the columns of a dot, whichever are fewer. So many products share each word of the
/// larger factor.
[[nodiscard]] double reuse_of(const tile::Kernel& kernel, const tile::Instruction& dot);

/// Whether the operands of `dot` need no other stage and no checked index.
[[nodiscard]] bool has_plain_factors(const tile::Kernel& kernel, const tile::Instruction& dot);

}  // namespace frit::impl::schedule
