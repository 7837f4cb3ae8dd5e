#pragma once

#include <llvm/IR/IRBuilder.h>

#include "target/target.hpp"

namespace frit::impl {

/// `lane::Opcode::Lookup` on a CPU, for a scalar index or any number of them.
[[nodiscard]] llvm::Value* translate_lookup(llvm::IRBuilder<>& ir, const Target& target,
                                            llvm::Value* table, llvm::Value* indices);

}  // namespace frit::impl
