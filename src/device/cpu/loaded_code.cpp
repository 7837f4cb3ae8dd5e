#include "device/cpu/loaded_code.hpp"

#include <cerrno>
#include <cstring>
#include <system_error>

#include "support/error.hpp"

namespace frit::impl {

LoadedCode::LoadedCode(const KernelCode& code) : pages_(map_pages(code.size(), PageUse::Plain)) {
  require(pages_ != nullptr, Status::OutOfMemory, "cannot map {} bytes for a kernel", code.size());
  std::memcpy(pages_.get(), code.data(), code.size());
  if (!make_executable(pages_)) {
    fail(Status::RuntimeError, "cannot make a kernel executable: {}",
         std::generic_category().message(errno));
  }
}

}  // namespace frit::impl
