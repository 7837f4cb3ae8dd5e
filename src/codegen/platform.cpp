#include "codegen/platform.hpp"

#include "codegen/atomics.hpp"
#include "codegen/imitate_estimate.hpp"
#include "codegen/translate_op.hpp"

namespace frit::impl {

Platform::Platform(const Translation& translation) : translation_(translation) {}

llvm::Value* Platform::map(const lane::Instruction& map, DType source, Operands operands) {
  return translate_op(ir(), map, source, operands);
}

llvm::Value* Platform::estimate(lane::Estimated function, llvm::Value* x) {
  return imitate_estimate(ir(), function, x);
}

llvm::Value* Platform::load(const MemoryAccess& access) {
  return ir().CreateAlignedLoad(moved_type(access), address(access),
                                llvm::Align(moved_bytes(access)));
}

void Platform::store(const MemoryAccess& access, llvm::Value* value) {
  ir().CreateAlignedStore(value, address(access), llvm::Align(moved_bytes(access)));
}

void Platform::atomic(const MemoryAccess& access, llvm::Value* value) {
  update(access, value, llvm::SyncScope::System);
}

MemoryAccess Platform::access_at(const lane::Instruction& instruction, Operands operands,
                                 size_t position, int lanes) const {
  return {.instruction = instruction,
          .base = function().values[instruction.operands[position]],
          .start = operands[position],
          .offset = operands[position + 1],
          .lanes = lanes};
}

llvm::Function* Platform::add_kernel(const std::string& name,
                                     llvm::ArrayRef<llvm::Type*> parameters) {
  auto* type = llvm::FunctionType::get(ir().getVoidTy(), parameters, /*isVarArg=*/false);
  auto* kernel = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module());
  kernel->setDoesNotThrow();
  return kernel;
}

llvm::Value* Platform::scalar_in(llvm::Value* word, lane::Type type) {
  llvm::Value* bits = ir().CreateTrunc(word, ir().getIntNTy(bit_width(type.element)));
  if (type.element == DType::Bool) return ir().CreateIsNotNull(bits);
  return ir().CreateBitCast(bits, llvm_type(context(), type));
}

llvm::Value* Platform::address(const MemoryAccess& access) {
  return ir().CreateGEP(memory_type(context(), access.base.type), access.start, access.offset);
}

llvm::Type* Platform::moved_type(const MemoryAccess& access) const {
  return memory_type(context(), {access.base.type.element, access.lanes});
}

int64_t Platform::moved_bytes(const MemoryAccess& access) {
  return byte_size(access.base.type.element, access.lanes);
}

void Platform::update(const MemoryAccess& access, llvm::Value* value, llvm::SyncScope::ID scope) {
  update_atomically(ir(), {access.instruction.op, access.base.type.element, address(access), scope},
                    value);
}

llvm::Value* Platform::argument(size_t position) const {
  return ir().GetInsertBlock()->getParent()->getArg(position);
}

}  // namespace frit::impl
