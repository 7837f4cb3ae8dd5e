#pragma once

#include <llvm/IR/IRBuilder.h>

#include "kernel/lane.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// The type of a value in registers: i1 for bool, and an integer for a narrow float.
[[nodiscard]] llvm::Type* llvm_type(llvm::LLVMContext& context, lane::Type type);
/// The type in memory, where a bool is a byte.
[[nodiscard]] llvm::Type* memory_type(llvm::LLVMContext& context, lane::Type type);

/// The native op of `map`, whose last operand has the element type `source`.
[[nodiscard]] llvm::Value* translate_op(llvm::IRBuilder<>& ir, const lane::Instruction& map,
                                        DType source, llvm::ArrayRef<llvm::Value*> operands);

/// `lane::Opcode::Extremum`.
[[nodiscard]] llvm::Value* translate_extremum(llvm::IRBuilder<>& ir, Op op,
                                              llvm::ArrayRef<llvm::Value*> operands);

/// `lane::Opcode::Estimate` for a CPU. It errs as far as a GPU may, so that what is built on it can
/// be tested without one.
[[nodiscard]] llvm::Value* imitate_estimate(llvm::IRBuilder<>& ir, lane::Estimated function,
                                            llvm::Value* x);

/// `lane::Opcode::DotPairs`.
[[nodiscard]] llvm::Value* translate_dot_pairs(llvm::IRBuilder<>& ir, const Target& target,
                                               llvm::ArrayRef<llvm::Value*> operands);

}  // namespace frit::impl
