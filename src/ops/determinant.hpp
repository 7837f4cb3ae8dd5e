#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// Of the square matrices in the last two axes.
[[nodiscard]] Value determinant(Value x);

}  // namespace frit::impl::ops
