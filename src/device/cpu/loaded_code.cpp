#include "device/cpu/loaded_code.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "support/error.hpp"

namespace frit::impl {

LoadedCode::LoadedCode(const KernelCode& code) : pages_(nullptr, Unmap{code.size()}) {
  void* pages =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(pages != MAP_FAILED, Status::OutOfMemory, "cannot map {} bytes for a kernel",
          code.size());
  pages_.reset(pages);
  std::memcpy(pages, code.data(), code.size());
  if (mprotect(pages, code.size(), PROT_READ | PROT_EXEC) != 0) {
    fail(Status::RuntimeError, "cannot make a kernel executable: {}",
         std::generic_category().message(errno));
  }
  char* first = static_cast<char*>(pages);
  __builtin___clear_cache(first, first + code.size());
}

void LoadedCode::Unmap::operator()(void* pages) const {
  munmap(pages, bytes);
}

}  // namespace frit::impl
