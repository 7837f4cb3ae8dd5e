#include "support/os/open_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace frit::impl {

OpenFile::OpenFile(const std::filesystem::path& path, int flags, mode_t permissions,
                   const std::filesystem::path& name)
    : path_(name.empty() ? path : name),
      writes_((flags & O_ACCMODE) != O_RDONLY),
      descriptor_(open(path.c_str(), flags | O_CLOEXEC, permissions)) {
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

template <class Read>
size_t OpenFile::fill(std::span<std::byte> bytes, const Read& read_some) const {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = read_some(bytes.subspan(done), done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
  return done;
}

size_t OpenFile::read(std::span<std::byte> bytes) const {
  return fill(bytes, [&](std::span<std::byte> rest, size_t /*done*/) {
    return ::read(descriptor_, rest.data(), rest.size());
  });
}

size_t OpenFile::read_at(size_t offset, std::span<std::byte> bytes) const {
  return fill(bytes, [&](std::span<std::byte> rest, size_t done) {
    return pread(descriptor_, rest.data(), rest.size(), static_cast<off_t>(offset + done));
  });
}

void OpenFile::write(ByteSpan bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void OpenFile::flush_to_disk() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
}

void OpenFile::touch() const {
  futimens(descriptor_, nullptr);
}

void OpenFile::fail_with_errno() const {
  const std::string cause = std::generic_category().message(errno);
  fail(Status::InvalidArguments, "cannot {} {}: {}", writes_ ? "write" : "read", path_.string(),
       cause);
}

int open_memory_file(const char* label) {
  return memfd_create(label, MFD_CLOEXEC);
}

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace frit::impl
