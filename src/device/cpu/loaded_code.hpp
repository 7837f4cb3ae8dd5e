#pragma once

#include "runtime/program.hpp"
#include "support/os/pages.hpp"

namespace frit::impl {

/// A kernel's code, mapped for execution. It is never writable and executable at once.
class LoadedCode {
 public:
  explicit LoadedCode(const KernelCode& code);

  [[nodiscard]] CpuKernel entry() const { return reinterpret_cast<CpuKernel>(pages_.get()); }

 private:
  Pages pages_;
};

}  // namespace frit::impl
