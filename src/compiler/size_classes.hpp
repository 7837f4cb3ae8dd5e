// Which sizes are close enough for one plan to serve them all.
//
// Fusion and the planners decide by the hints of the symbols. A plan for one row is a poor one for
// a thousand, so a run that is far from the hints gets the same graph with other hints. A *size
// class* is the list of the symbols that such a variant has. It changes speed, and at most the
// order of a sum.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/program.hpp"

namespace frit::impl {

using SizeClass = std::vector<SizeSymbol>;  ///< By slot.

/// The class of a run of `program` with these `sizes`. Nothing if the program's own plan serves:
/// the sizes are near the hints, or the run has too little to gain.
[[nodiscard]] std::optional<SizeClass> find_size_class(const Program& program,
                                                       std::span<const int64_t> sizes);

}  // namespace frit::impl
