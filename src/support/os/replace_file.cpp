#include "support/os/replace_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <random>
#include <system_error>
#include <vector>

#include "support/error.hpp"
#include "support/os/open_file.hpp"

namespace frit::impl {
namespace {

using Path = std::filesystem::path;

constexpr mode_t kOwnerAlone = S_IRUSR | S_IWUSR;
constexpr mode_t kAsUmaskAllows = 0666;

[[noreturn]] void fail_to_write(const Path& name, int cause) {
  fail(Status::InvalidArguments, "cannot write {}: {}", name.string(),
       std::generic_category().message(cause));
}

/// Past this limit, a write would end the process with a signal.
void require_allowed_size(const Path& name, std::span<const ByteSpan> pieces) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  size_t bytes = 0;
  for (const ByteSpan piece : pieces) bytes += piece.size();
  require(bytes <= limit.rlim_cur, Status::InvalidArguments,
          "cannot write {}: it takes {} bytes, and this process may write files of at most {}",
          name.string(), bytes, limit.rlim_cur);
}

/// Writes a draft beside `target`, lets `finish` see it, and renames it. Errors speak of `name`.
void write_and_rename(const Path& name, const Path& target, std::span<const ByteSpan> pieces,
                      mode_t permissions, const std::function<void(const OpenFile&)>& finish) {
  constexpr size_t kLongestStem = 200;  // Leaves room for the suffix in a name of 255 bytes.
  require_allowed_size(name, pieces);
  const Path draft =
      target.parent_path() / fmt::format("{}.{:08x}.part",
                                         target.filename().string().substr(0, kLongestStem),
                                         std::random_device()());
  const OpenFile file(draft, O_WRONLY | O_CREAT | O_EXCL, permissions, name);
  try {
    for (const ByteSpan piece : pieces) file.write(piece);
    finish(file);
    if (rename(draft.c_str(), target.c_str()) != 0) fail_to_write(name, errno);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

/// Where the links from `name` end, which need not exist. Nothing if one of them stands for an open
/// descriptor, whose holder would never see a file that took its name.
std::optional<Path> end_of_links(const Path& name) {
  constexpr int kMostLinks = 40;
  Path place = name;
  std::error_code failure;
  for (int followed = 0; followed < kMostLinks; ++followed) {
    const Path next = read_symlink(place, failure);
    if (failure) return place;
    const Path folder = canonical(absolute(place).parent_path(), failure);
    if (folder.native().starts_with("/proc/")) return std::nullopt;
    place = place.parent_path() / next;
  }
  fail_to_write(name, ELOOP);
}

/// Gives `file` the owner, the mode and the access list of the file `old`, as far as this process
/// and the file system allow. Nobody gains access by what they do not.
void copy_permissions(const Path& old, const struct stat& facts, const OpenFile& file) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  constexpr size_t kLargestAttribute = 1 << 16;
  const int draft = file.descriptor();
  const bool keeps_group = fchown(draft, facts.st_uid, facts.st_gid) == 0 ||
                           fchown(draft, static_cast<uid_t>(-1), facts.st_gid) == 0;
  std::vector<char> list(kLargestAttribute);
  const ssize_t length = getxattr(old.c_str(), kAccessList, list.data(), list.size());
  fremovexattr(draft, kAccessList);  // A new file inherits one from its folder.
  const bool keeps_list = length < 0 || fsetxattr(draft, kAccessList, list.data(), length, 0) == 0;
  fchmod(draft, facts.st_mode & (S_IRWXU | S_IRWXO | (keeps_group && keeps_list ? S_IRWXG : 0)));
}

}  // namespace

void replace_file(const Path& path, std::span<const ByteSpan> pieces) {
  const auto target = end_of_links(path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!target || (exists && !S_ISREG(old.st_mode))) {
    const OpenFile stream(path, O_WRONLY | O_APPEND);
    for (const ByteSpan piece : pieces) stream.write(piece);
    return;
  }
  if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0)
    fail_to_write(path, errno);
  write_and_rename(path, *target, pieces, exists ? kOwnerAlone : kAsUmaskAllows,
                   [&](const OpenFile& draft) {
                     if (exists) copy_permissions(*target, old, draft);
                     draft.flush_to_disk();
                   });
}

void replace_cached_file(const Path& path, std::span<const ByteSpan> pieces) {
  write_and_rename(path, path, pieces, kOwnerAlone, [](const OpenFile& /*draft*/) {});
}

void require_not_an_input(const Path& output, std::span<const std::string> inputs) {
  std::error_code ignored;
  if (!is_regular_file(output, ignored)) return;
  for (const std::string& input : inputs) {
    require(!equivalent(output, input, ignored), Status::InvalidArguments,
            "cannot write {}: it would replace the input {}", output.string(), input);
  }
}

}  // namespace frit::impl
