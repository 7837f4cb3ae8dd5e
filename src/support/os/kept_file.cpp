#include "support/os/kept_file.hpp"

#include <fcntl.h>

#include <algorithm>

#include "support/checksum.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/os/pages.hpp"

namespace frit::impl {

KeptFile::KeptFile(const std::filesystem::path& path, ByteSpan contents) : size_(contents.size()) {
  std::error_code ignored;
  if (size_ <= kLargestCopy || !is_regular_file(path, ignored)) {
    copy_ = share_copy(contents);
    return;
  }
  file_ = std::make_unique<OpenFile>(path, O_RDONLY);
  checksum_ = checksum({&contents, 1});
}

SharedBytes KeptFile::read() const {
  constexpr size_t kBytesAtOnce = 16 << 20;
  const MappedMemory memory(size_);
  const ByteSpan contents = memory.bytes;
  if (file_ == nullptr) {
    std::ranges::copy(*copy_, memory.bytes.begin());
    return share(contents, memory.owner);
  }
  // A mapping of the file would crash the process if someone cut the file short.
  size_t count = 0;
  for (size_t done = 0; done < size_; done += kBytesAtOnce) {
    poll_interrupt();
    count += file_->read_at(done, memory.bytes.subspan(done, std::min(kBytesAtOnce, size_ - done)));
  }
  require(count == size_ && checksum({&contents, 1}) == checksum_, Status::InvalidGraph,
          "this call needs the file again, but it has been written over since it was loaded");
  return share(contents, memory.owner);
}

}  // namespace frit::impl
