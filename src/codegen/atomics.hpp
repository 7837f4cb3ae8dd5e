// `lane::Opcode::Atomic`, in the atomic instructions that every GPU has.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "scalar/op.hpp"

namespace frit::impl {

struct AtomicUpdate {
  Op op = Op::Add;
  DType type = DType::I32;
  llvm::Value* address = nullptr;
  llvm::SyncScope::ID scope = llvm::SyncScope::System;  ///< The threads that it is atomic among.
};

/// Combines `value` with what is at the address. It may leave `ir` in a new block.
void update_atomically(llvm::IRBuilder<>& ir, const AtomicUpdate& update, llvm::Value* value);

}  // namespace frit::impl
