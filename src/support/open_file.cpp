#include "support/open_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "support/error.hpp"

namespace frit::impl {

OpenFile::OpenFile(std::filesystem::path path, int flags, mode_t permissions)
    : path_(std::move(path)),
      writes_((flags & O_ACCMODE) != O_RDONLY),
      descriptor_(open(path_.c_str(), flags | O_CLOEXEC, permissions)) {
  if (descriptor_ < 0) fail_with_errno();
}

OpenFile::~OpenFile() {
  close(descriptor_);
}

struct stat OpenFile::status() const {
  struct stat facts{};
  if (fstat(descriptor_, &facts) != 0) fail_with_errno();
  return facts;
}

size_t OpenFile::read(std::span<std::byte> bytes) const {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::read(descriptor_, bytes.data() + done, bytes.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
  return done;
}

void OpenFile::write(ByteSpan bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void OpenFile::touch() const {
  futimens(descriptor_, nullptr);
}

void OpenFile::fail_with_errno() const {
  const std::string cause = std::generic_category().message(errno);
  fail(Status::InvalidArguments, "cannot {} {}: {}", writes_ ? "write" : "read", path_.string(),
       cause);
}

void replace_file(const std::filesystem::path& path, std::span<const ByteSpan> pieces,
                  mode_t permissions) {
  // Past this limit, a write would end the process with a signal.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  size_t bytes = 0;
  for (const ByteSpan piece : pieces) bytes += piece.size();
  require(bytes <= limit.rlim_cur, Status::InvalidArguments,
          "cannot write {}: it takes {} bytes, and this process may write files of at most {}",
          path.string(), bytes, limit.rlim_cur);

  const std::string draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  const OpenFile file(draft, O_WRONLY | O_CREAT | O_EXCL, permissions);
  try {
    for (const ByteSpan piece : pieces) file.write(piece);
    std::error_code failure;
    std::filesystem::rename(draft, path, failure);
    require(!failure, Status::InvalidArguments, "cannot write {}: {}", path.string(),
            failure.message());
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace frit::impl
