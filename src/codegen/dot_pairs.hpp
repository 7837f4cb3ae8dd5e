#pragma once

#include <llvm/IR/IRBuilder.h>

#include "target/target.hpp"

namespace frit::impl {

/// `lane::Opcode::DotPairs`.
[[nodiscard]] llvm::Value* translate_dot_pairs(llvm::IRBuilder<>& ir, const Target& target,
                                               llvm::ArrayRef<llvm::Value*> operands);

}  // namespace frit::impl
