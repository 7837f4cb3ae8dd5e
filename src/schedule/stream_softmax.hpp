#pragma once

#include "kernel/tile_builder.hpp"

namespace frit::impl::schedule {

/// If all that the kernel reduces is a maximum, a dot and sums weighted by exp(x - max x), and dots
/// inside x, gives it the form of a `tile::Stream`: whatever scales a whole row of weights, such as
/// the division of a softmax, moves behind the sums. Any other kernel stays as it is.
void stream_softmax(tile::Kernel& kernel);

/// What a stream subtracts from the scores whose maximum is `maximum`.
[[nodiscard]] tile::ValueId softmax_shift(tile::Builder& ir, tile::ValueId maximum);

}  // namespace frit::impl::schedule
