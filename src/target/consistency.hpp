#pragma once

#include <cstdint>

#include "target/architecture.hpp"

namespace frit::impl {

/// Refuses a row whose facts contradict each other, or would lead the compiler to ask LLVM for an
/// instruction that the row lacks. The message does not name the row.
void check_consistency(const Architecture& row);

/// Whether `value` is one that the integer `capability` may have.
[[nodiscard]] bool is_in_range(Capability capability, int64_t value);

}  // namespace frit::impl
