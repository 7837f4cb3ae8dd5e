#include "helpers/guarded_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {

GuardedPages::GuardedPages(int64_t bytes) : bytes_(bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(bytes, page);
  const size_t total = usable + (2 * page);

  void* pages = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  invariant(pages != MAP_FAILED, "guarded pages cannot be mapped");
  mapping_ = {static_cast<std::byte*>(pages), total};
  accessible_ = mapping_.subspan(page, usable);
  if (usable == 0) return;  // qemu refuses to protect nothing.
  const int status = mprotect(accessible_.data(), usable, PROT_READ | PROT_WRITE);
  invariant(status == 0, "guarded pages cannot be made writable");
  std::memset(accessible_.data(), kMarker, usable);
}

GuardedPages::~GuardedPages() {
  munmap(mapping_.data(), mapping_.size());
}

std::byte* GuardedPages::block(Guard guard) const {
  return accessible_.data() + (guard == Guard::Before ? 0 : std::ssize(accessible_) - bytes_);
}

}  // namespace frit::impl::testing
