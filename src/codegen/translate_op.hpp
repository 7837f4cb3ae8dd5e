#pragma once

#include <llvm/IR/IRBuilder.h>

#include "kernel/lane.hpp"

namespace frit::impl {

/// The type of a value in registers: i1 for bool, and an integer for a narrow float.
[[nodiscard]] llvm::Type* llvm_type(llvm::LLVMContext& context, lane::Type type);
/// The type in memory, where a bool is a byte.
[[nodiscard]] llvm::Type* memory_type(llvm::LLVMContext& context, lane::Type type);

/// The vector with these lanes. One scalar stands for itself.
[[nodiscard]] llvm::Value* vector_of(llvm::IRBuilder<>& ir, llvm::ArrayRef<llvm::Value*> elements);

/// The native op of `map`, whose last operand has the element type `source`.
[[nodiscard]] llvm::Value* translate_op(llvm::IRBuilder<>& ir, const lane::Instruction& map,
                                        DType source, llvm::ArrayRef<llvm::Value*> operands);

/// A native op on floats, other than a select or a conversion.
[[nodiscard]] llvm::Value* float_op(llvm::IRBuilder<>& ir, Op op,
                                    llvm::ArrayRef<llvm::Value*> operands);

/// `lane::Opcode::Extremum`.
[[nodiscard]] llvm::Value* translate_extremum(llvm::IRBuilder<>& ir, Op op,
                                              llvm::ArrayRef<llvm::Value*> operands);

}  // namespace frit::impl
