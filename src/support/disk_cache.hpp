#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "support/shared_bytes.hpp"

namespace frit::impl {

/// Bytes under keys, in a folder that many threads and processes share without a lock. Trouble with
/// the folder or with an entry is never an error: the entry is just not there.
class DiskCache {
 public:
  /// Makes the folder if need be. There is no cache if that fails, or if others can write to it.
  [[nodiscard]] static std::optional<DiskCache> open(const std::filesystem::path& folder,
                                                     int64_t limit_bytes);
  /// The cache that the environment asks for now. A limit that is no number is an `Error`.
  [[nodiscard]] static std::optional<DiskCache> of_user();

  [[nodiscard]] std::optional<std::vector<std::byte>> find(ByteSpan key) const;
  /// Drops the entries that were used the longest ago, to stay within the limit.
  void store(ByteSpan key, ByteSpan value) const;

 private:
  DiskCache(std::filesystem::path folder, int64_t limit_bytes);

  [[nodiscard]] std::filesystem::path path_of(ByteSpan key) const;

  std::filesystem::path folder_;
  int64_t shard_limit_;
};

}  // namespace frit::impl
