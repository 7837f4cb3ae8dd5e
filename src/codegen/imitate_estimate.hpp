#pragma once

#include <llvm/IR/IRBuilder.h>

#include "kernel/lane.hpp"

namespace frit::impl {

/// `lane::Opcode::Estimate` for a CPU. It errs as far as a GPU may, so that what is built on it can
/// be tested without one.
[[nodiscard]] llvm::Value* imitate_estimate(llvm::IRBuilder<>& ir, lane::Estimated function,
                                            llvm::Value* x);

}  // namespace frit::impl
