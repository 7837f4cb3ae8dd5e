#pragma once

#include "support/shared_bytes.hpp"

namespace frit::impl {

/// The linker's hash of the library or program that this code is part of. Empty if it made none.
[[nodiscard]] ByteSpan build_id();

}  // namespace frit::impl
