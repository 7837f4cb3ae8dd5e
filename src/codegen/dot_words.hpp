#pragma once

#include <llvm/IR/IRBuilder.h>

#include "target/target.hpp"

namespace frit::impl {

/// `lane::Opcode::DotWords`. It is emulated where the target has no instruction for these factors,
/// or none for vectors of this length.
[[nodiscard]] llvm::Value* translate_dot_words(llvm::IRBuilder<>& ir, const Target& target,
                                               WordFactors factors,
                                               llvm::ArrayRef<llvm::Value*> operands);
/// The same for `lane::Opcode::DotSquares`.
[[nodiscard]] llvm::Value* translate_dot_squares(llvm::IRBuilder<>& ir, const Target& target,
                                                 WordFactors factors,
                                                 llvm::ArrayRef<llvm::Value*> operands);

}  // namespace frit::impl
