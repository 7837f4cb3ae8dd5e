#pragma once

#include <map>
#include <string>

#include "kernel/lane.hpp"
#include "runtime/program.hpp"

namespace frit::impl {

/// The machine code of the lane functions that the variants of one executable have had. Other hints
/// change many tile kernels, but few of their plans, and LLVM takes most of a compile's time. Safe
/// to use from many threads.
class CodeMemo {
 public:
  /// What `generate_code` gives.
  [[nodiscard]] KernelCode code_of(const lane::Function& function, const Target& target);

 private:
  std::map<std::string, KernelCode> codes_;  ///< By a fingerprint of the function.
  size_t bytes_ = 0;
};

}  // namespace frit::impl
