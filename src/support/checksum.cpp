#include "support/checksum.hpp"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace frit::impl {

uint64_t checksum(std::span<const ByteSpan> pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const ByteSpan piece : pieces) XXH3_64bits_update(&state, piece.data(), piece.size());
  return XXH3_64bits_digest(&state);
}

std::string fingerprint(ByteSpan bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace frit::impl
