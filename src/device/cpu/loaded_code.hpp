#pragma once

#include <cstddef>
#include <memory>

#include "runtime/program.hpp"

namespace frit::impl {

/// A kernel's code, mapped for execution. It is never writable and executable at once.
class LoadedCode {
 public:
  explicit LoadedCode(const KernelCode& code);

  [[nodiscard]] CpuKernel entry() const { return reinterpret_cast<CpuKernel>(pages_.get()); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* pages) const;
  };

  std::unique_ptr<void, Unmap> pages_;
};

}  // namespace frit::impl
