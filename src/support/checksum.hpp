// Hashes of bytes, for files. They are XXH3, and the same on every machine and in every release.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "support/shared_bytes.hpp"

namespace frit::impl {

/// 64 bits, of the pieces one after another.
[[nodiscard]] uint64_t checksum(std::span<const ByteSpan> pieces);
/// 128 bits, as 32 hexadecimal digits.
[[nodiscard]] std::string fingerprint(ByteSpan bytes);

}  // namespace frit::impl
