#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "support/os/open_file.hpp"

namespace frit::impl {

/// A file that may be needed again. A small one is copied. A large one stays open, so it takes no
/// memory, and may be deleted, moved or replaced meanwhile. Safe to use from many threads.
class KeptFile {
 public:
  static constexpr size_t kLargestCopy = 4 << 20;

  /// `contents` are what was read from `path`.
  KeptFile(const std::filesystem::path& path, ByteSpan contents);

  /// The same contents, in `MappedMemory` of their own. It is an `Error` if the open file has been
  /// written over.
  [[nodiscard]] SharedBytes read() const;

 private:
  size_t size_;
  SharedBytes copy_;
  std::unique_ptr<OpenFile> file_;  ///< Null if there is a copy.
  uint64_t checksum_ = 0;
};

}  // namespace frit::impl
