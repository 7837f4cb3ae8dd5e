#pragma once

#include <optional>

#include "kernel/tile.hpp"
#include "runtime/plain_matmul.hpp"

namespace frit::impl {

/// The narrow float that the value `id` is cast from, or else `id` itself.
[[nodiscard]] tile::ValueId before_widening(const tile::Kernel& kernel, tile::ValueId id);

/// The description of `kernel`, if all that it does is to store the dot of two strided loads,
/// perhaps with a bias.
[[nodiscard]] std::optional<PlainMatmul> find_plain_matmul(const tile::Kernel& kernel,
                                                           FpmathMode fpmath);

}  // namespace frit::impl
