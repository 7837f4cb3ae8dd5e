#pragma once

#include <optional>

#include "kernel/tile.hpp"
#include "runtime/plain_matmul.hpp"

namespace frit::impl {

/// The description of `kernel`, if all that it does is to store the dot of two strided loads.
[[nodiscard]] std::optional<PlainMatmul> find_plain_matmul(const tile::Kernel& kernel,
                                                           FpmathMode fpmath);

}  // namespace frit::impl
