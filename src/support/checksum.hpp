// Hashes of bytes, for files. They are XXH3, and the same on every machine and in every release.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace frit::impl {

using ByteSpan = std::span<const std::byte>;

/// 64 bits, of the pieces one after another.
[[nodiscard]] uint64_t checksum(std::span<const ByteSpan> pieces);
/// 128 bits, as 32 hexadecimal digits.
[[nodiscard]] std::string fingerprint(ByteSpan bytes);

}  // namespace frit::impl
