// An entry is a file that is named by the fingerprint of its key. It holds a checksum of the key
// and the value, and then the value. Each subfolder, or shard, has its share of the limit, so that
// a store looks at few files.
#include "support/disk_cache.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/checksum.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/os/open_file.hpp"
#include "support/os/replace_file.hpp"
#include "support/parse_number.hpp"

namespace frit::impl {
namespace {

namespace fs = std::filesystem;

constexpr int kShards = 16;  // One for each first digit of a fingerprint.
constexpr int64_t kDefaultMegabytes = 128;
constexpr int64_t kDiskBlockBytes = 4096;
constexpr std::string_view kEntryPrefix = "kernel-";

/// Entries are run as machine code, so no one else may be able to write them.
bool is_private(const struct stat& facts) {
  return facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool make_private_folder(const fs::path& folder) {
  fs::path so_far;
  for (const fs::path& part : folder) mkdir((so_far /= part).c_str(), S_IRWXU);
  struct stat facts{};
  return stat(folder.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && is_private(facts);
}

int64_t parse_megabytes(const std::string& text) {
  const std::optional<uint32_t> megabytes = parse_number<uint32_t>(text);
  require(megabytes.has_value(), Status::InvalidArguments,
          "'{}' is not a whole number of megabytes", text);
  return *megabytes;
}

std::optional<fs::path> users_cache_folder() {
  const auto path_in = [](const char* variable) {
    return read_environment(variable, [](const std::string& text) { return fs::path(text); });
  };
  if (auto chosen = path_in("FRIT_CACHE_DIR")) return chosen;
  if (auto base = path_in("XDG_CACHE_HOME"); base && base->is_absolute()) return *base / "frit";
  if (auto home = path_in("HOME"); home && home->is_absolute()) return *home / ".cache" / "frit";
  return std::nullopt;
}

/// Unfinished files count too, so those of a process that was killed go in the end.
void trim_shard(const fs::path& shard, int64_t limit_bytes) {
  std::vector<std::tuple<int64_t, int64_t, int64_t, fs::path>> entries;
  for (const fs::path& path : fs::directory_iterator(shard)) {
    struct stat facts{};
    if (path.filename().native().starts_with(kEntryPrefix) && lstat(path.c_str(), &facts) == 0) {
      entries.emplace_back(facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_size, path);
    }
  }
  std::ranges::sort(entries, std::greater());
  int64_t total = 0;
  for (const auto& [seconds, nanoseconds, bytes, path] : entries) {
    total += round_up(bytes, kDiskBlockBytes);
    if (total > limit_bytes) unlink(path.c_str());
  }
}

}  // namespace

DiskCache::DiskCache(fs::path folder, int64_t limit_bytes)
    : folder_(std::move(folder)), shard_limit_(limit_bytes / kShards) {}

std::optional<DiskCache> DiskCache::open(const fs::path& folder, int64_t limit_bytes) {
  if (limit_bytes == 0 || !make_private_folder(folder)) return std::nullopt;
  return DiskCache(folder, limit_bytes);
}

std::optional<DiskCache> DiskCache::of_user() {
  const int64_t megabytes =
      read_environment("FRIT_CACHE_MEGABYTES", parse_megabytes).value_or(kDefaultMegabytes);
  const std::optional<fs::path> folder = users_cache_folder();
  return folder ? open(*folder, megabytes * 1'000'000) : std::nullopt;
}

fs::path DiskCache::path_of(ByteSpan key) const {
  const std::string digits = fingerprint(key);
  return folder_ / digits.substr(0, 1) / fmt::format("{}{}", kEntryPrefix, digits);
}

std::optional<std::vector<std::byte>> DiskCache::find(ByteSpan key) const {
  const fs::path path = path_of(key);
  if (access(path.c_str(), F_OK) != 0) return std::nullopt;  // The usual miss throws nothing.
  try {
    const OpenFile file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const struct stat facts = file.status();
    uint64_t stated = 0;
    const int64_t bytes = facts.st_size - int64_t{sizeof stated};
    if (!is_private(facts) || bytes < 0 || bytes > shard_limit_) return std::nullopt;
    std::vector<std::byte> value(bytes);
    const bool is_whole =
        file.read(std::as_writable_bytes(std::span(&stated, 1))) == sizeof stated &&
        file.read(value) == value.size();
    if (!is_whole || stated != checksum(std::array<ByteSpan, 2>{key, value})) return std::nullopt;
    file.touch();
    return value;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void DiskCache::store(ByteSpan key, ByteSpan value) const {
  const fs::path path = path_of(key);
  const uint64_t sum = checksum(std::array{key, value});
  const int64_t bytes = round_up(int64_t{sizeof sum} + std::ssize(value), kDiskBlockBytes);
  if (bytes > shard_limit_ || !make_private_folder(path.parent_path())) return;
  try {
    replace_cached_file(path, std::array<ByteSpan, 2>{std::as_bytes(std::span(&sum, 1)), value});
    trim_shard(path.parent_path(), shard_limit_);
  } catch (const std::runtime_error&) {
    return;  // A full disk, say. The next compile tries again.
  }
}

}  // namespace frit::impl
