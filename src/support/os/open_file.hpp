// Reading and writing files. A failure is an `Error` that names the file and the cause.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "support/shared_bytes.hpp"

namespace frit::impl {

class OpenFile {
 public:
  /// `flags` and `permissions` are those of open(2). Errors call the file `name`, if that is given.
  OpenFile(const std::filesystem::path& path, int flags, mode_t permissions = 0,
           const std::filesystem::path& name = {});
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] struct stat status() const;
  /// Gives how many bytes it read, which is fewer than `bytes` holds only at the end of the file.
  [[nodiscard]] size_t read(std::span<std::byte> bytes) const;
  /// The same from `offset` on. It leaves the file's position alone, so many threads may call it.
  [[nodiscard]] size_t read_at(size_t offset, std::span<std::byte> bytes) const;
  void write(ByteSpan bytes) const;
  void flush_to_disk() const;
  /// Makes now the time of its last change, if it can.
  void touch() const;

 private:
  template <class Read>
  [[nodiscard]] size_t fill(std::span<std::byte> bytes, const Read& read_some) const;
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  bool writes_;
  int descriptor_;
};

/// The descriptor of a new, empty file that lies in no folder, or -1 with `errno` set. Only
/// debuggers show the `label`.
[[nodiscard]] int open_memory_file(const char* label);

/// A path by which this process can open the file of `descriptor` again.
[[nodiscard]] std::string path_of_descriptor(int descriptor);

/// Whether a file that starts with `contents` only stands for one that Git LFS has not fetched.
[[nodiscard]] inline bool is_lfs_pointer(std::string_view contents) {
  return contents.starts_with("version https://git-lfs");
}

}  // namespace frit::impl
