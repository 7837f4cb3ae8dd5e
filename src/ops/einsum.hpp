#pragma once

#include <span>
#include <string_view>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// NumPy's einsum. The operands are contracted in pairs, from the left.
[[nodiscard]] Value einsum(std::string_view equation, std::span<const Value> operands);

}  // namespace frit::impl::ops
