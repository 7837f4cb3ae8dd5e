#include "codegen/platform_gpu.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <vector>

#include "codegen/translate_op.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::Value;

/// An offset, as a variable part plus a constant.
struct Displaced {
  Value* variable = nullptr;
  int64_t constant = 0;
};

/// Takes the constants out of a sum. What remains cannot overflow, since a 32-bit offset and the
/// constant both lie within 2^30.
Displaced split_constant(llvm::IRBuilder<>& ir, Value* offset, int depth = 0) {
  namespace pattern = llvm::PatternMatch;
  constexpr int kDeepest = 4;
  constexpr int64_t kLargest = int64_t{1} << (30 - kDeepest - 1);
  const llvm::APInt* number = nullptr;
  if (pattern::match(offset, pattern::m_APInt(number)) && number->abs().ult(kLargest)) {
    return {nullptr, number->getSExtValue()};
  }
  Value* a = nullptr;
  Value* b = nullptr;
  const auto sum = pattern::m_Add(pattern::m_Value(a), pattern::m_Value(b));
  const bool may_wrap = offset->getType()->getIntegerBitWidth() < 32;
  if (may_wrap || depth == kDeepest || !pattern::match(offset, sum)) return {offset};
  const Displaced left = split_constant(ir, a, depth + 1);
  const Displaced right = split_constant(ir, b, depth + 1);
  const int64_t constant = left.constant + right.constant;
  if (left.variable == a && right.variable == b) return {offset};
  if (left.variable == nullptr) return {right.variable, constant};
  if (right.variable == nullptr) return {left.variable, constant};
  return {ir.CreateAdd(left.variable, right.variable), constant};
}

}  // namespace

llvm::Function* GpuPlatform::declare_kernel(const std::string& name) {
  const size_t first_size = 1 + function().gpu->is_read_only.size();
  std::vector<llvm::Type*> parameters(first_size, ir().getPtrTy(kGlobalSpace));
  for (const lane::Block& block : function().blocks) {
    for (const lane::ValueId id : block.instructions) {
      const Instruction& instruction = function().values[id];
      const auto position = static_cast<size_t>(instruction.immediate);
      if (instruction.opcode == Opcode::Buffer || instruction.opcode == Opcode::HostScalar) {
        invariant(1 + position < first_size, "a kernel uses a buffer that it does not declare");
      }
      if (instruction.opcode == Opcode::HostScalar) parameters[1 + position] = ir().getInt64Ty();
      if (instruction.opcode == Opcode::Size && first_size + position >= parameters.size()) {
        parameters.resize(first_size + position + 1, ir().getInt64Ty());
      }
    }
  }
  llvm::Function* kernel = add_kernel(name, parameters);
  kernel->setConvergent();
  describe(*kernel);
  return kernel;
}

Value* GpuPlatform::translate(const Instruction& instruction, Operands operands) {
  switch (instruction.opcode) {
    case Opcode::FaultRecord: return argument(0);
    case Opcode::Buffer: return buffer_argument(instruction.immediate);
    case Opcode::Size:
      return argument(1 + function().gpu->is_read_only.size() + instruction.immediate);
    case Opcode::HostScalar:
      return scalar_in(buffer_argument(instruction.immediate), instruction.type);
    case Opcode::Shared: return shared_memory();
    case Opcode::MapPairs: return map_pairs(instruction, operands);
    case Opcode::Exchange: return exchange(operands[0], static_cast<int>(instruction.immediate));
    default: return translate_own(instruction, operands);
  }
}

Value* GpuPlatform::map(const Instruction& map, DType source, Operands operands) {
  if (map.op == Op::MulAdd && is_float(source)) {
    return ir().CreateFMA(operands[0], operands[1], operands[2]);
  }
  if (map.op == Op::Cast && map.type.element == DType::BF16) {
    llvm::Type* bits = llvm_type(context(), map.type);
    Value* rounded = ir().CreateFPTrunc(operands[0], bits->getWithNewType(ir().getBFloatTy()));
    return ir().CreateBitCast(rounded, bits);
  }
  if (map.op == Op::Cast && source == DType::BF16) {
    if (Value* widened = widen_in_word(operands[0])) return widened;
  }
  return Platform::map(map, source, operands);
}

Value* GpuPlatform::map_pairs(const Instruction& map, Operands operands) {
  const bool is_f16 = static_cast<DType>(map.immediate) == DType::F16;
  auto* pair = llvm::FixedVectorType::get(is_f16 ? ir().getHalfTy() : ir().getBFloatTy(), 2);
  Value* a = ir().CreateBitCast(operands[0], pair);
  Value* b = ir().CreateBitCast(operands[1], pair);
  return ir().CreateBitCast(map.op == Op::Mul ? ir().CreateFMul(a, b) : ir().CreateFSub(a, b),
                            ir().getInt32Ty());
}

/// The f32 of a bf16 that is the high half of a vector's word, or else null. It takes one
/// instruction, where extracting and shifting take two or three.
Value* GpuPlatform::widen_in_word(Value* element) {
  namespace pattern = llvm::PatternMatch;
  Value* vector = nullptr;
  uint64_t lane = 0;
  const auto extraction =
      pattern::m_ExtractElt(pattern::m_Value(vector), pattern::m_ConstantInt(lane));
  if (!pattern::match(element, extraction) || lane % 2 == 0) return nullptr;
  const auto words = static_cast<unsigned>(vector->getType()->getPrimitiveSizeInBits() / 32);
  Value* word = ir().CreateExtractElement(
      ir().CreateBitCast(vector, llvm::FixedVectorType::get(ir().getInt32Ty(), words)), lane / 2);
  return ir().CreateBitCast(ir().CreateAnd(word, 0xffff0000), ir().getFloatTy());
}

Value* GpuPlatform::load(const MemoryAccess& access) {
  llvm::LoadInst* words =
      ir().CreateAlignedLoad(word_type(access), address(access), llvm::Align(moved_bytes(access)));
  // NVIDIA then reads through its read-only path, and AMD may use its scalar unit.
  if (never_changes(access.base)) {
    words->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(context(), {}));
  }
  return ir().CreateBitCast(words, moved_type(access));
}

void GpuPlatform::store(const MemoryAccess& access, Value* value) {
  Platform::store(access, ir().CreateBitCast(value, word_type(access)));
}

Value* GpuPlatform::address(const MemoryAccess& access) {
  const auto [variable, constant] = split_constant(ir(), access.offset);
  llvm::Type* element = memory_type(context(), access.base.type);
  int64_t displacement = constant * byte_size(access.base.type.element);
  if (access.base.opcode == Opcode::Shared) displacement += access.base.data[0];
  Value* pointer = access.start;
  if (variable != nullptr) pointer = ir().CreateGEP(element, pointer, variable);
  return displacement == 0 ? pointer : ir().CreatePtrAdd(pointer, ir().getInt64(displacement));
}

Value* GpuPlatform::index_below(llvm::Intrinsic::ID id, uint64_t end) {
  llvm::CallInst* index = ir().CreateIntrinsic(id, {});
  index->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, end)});
  return index;
}

llvm::Function* GpuPlatform::intrinsic_named(const std::string& name,
                                             llvm::ArrayRef<llvm::Type*> overloads) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  if (id == llvm::Intrinsic::not_intrinsic) internal_error("LLVM has no " + name);
  return llvm::Intrinsic::getOrInsertDeclaration(&module(), id, overloads);
}

Value* GpuPlatform::call_with_bits(llvm::Function* callee, Operands arguments) {
  invariant(arguments.size() == callee->arg_size(), "an intrinsic takes other arguments");
  llvm::SmallVector<Value*> typed;
  for (const auto [argument, parameter] : llvm::zip(arguments, callee->args())) {
    invariant(llvm::CastInst::isBitCastable(argument->getType(), parameter.getType()),
              "an intrinsic takes an argument of another size");
    typed.push_back(ir().CreateBitCast(argument, parameter.getType()));
  }
  return ir().CreateCall(callee, typed);
}

llvm::SmallVector<Value*> GpuPlatform::elements_of(Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (vector == nullptr) return {value};
  llvm::SmallVector<Value*> elements;
  for (uint64_t lane = 0; lane < vector->getNumElements(); ++lane) {
    elements.push_back(ir().CreateExtractElement(value, lane));
  }
  return elements;
}

Value* GpuPlatform::buffer_argument(int64_t position) const {
  return argument(1 + position);
}

/// The start of all of it. `address` adds a base's own first byte.
Value* GpuPlatform::shared_memory() {
  constexpr llvm::StringRef kName = "shared_memory";
  // An external array of no length stands for all the memory that a launch asks for.
  llvm::Type* type = llvm::ArrayType::get(ir().getInt8Ty(), 0);
  llvm::GlobalVariable* memory = module().getOrInsertGlobal(kName, type, [&] {
    return new llvm::GlobalVariable(module(), type, /*isConstant=*/false,
                                    llvm::GlobalValue::ExternalLinkage, /*Initializer=*/nullptr,
                                    kName, /*InsertBefore=*/nullptr,
                                    llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  });
  memory->setAlignment(llvm::Align(kGpuAccessBytes));
  return memory;
}

Value* GpuPlatform::exchange(Value* value, int lane_mask) {
  llvm::Type* type = value->getType();
  const auto bits = static_cast<unsigned>(type->getPrimitiveSizeInBits());
  llvm::Type* padded = ir().getIntNTy(std::max(bits, 32U));
  Value* number = ir().CreateZExt(ir().CreateBitCast(value, ir().getIntNTy(bits)), padded);
  const lane::Type words_type{DType::U32, static_cast<int>(padded->getIntegerBitWidth() / 32)};
  llvm::SmallVector<Value*> words =
      elements_of(ir().CreateBitCast(number, llvm_type(context(), words_type)));
  for (Value*& word : words) word = exchange_word(word, lane_mask);
  number =
      ir().CreateTrunc(ir().CreateBitCast(vector_of(ir(), words), padded), ir().getIntNTy(bits));
  return ir().CreateBitCast(number, type);
}

bool GpuPlatform::never_changes(const Instruction& base) const {
  if (base.opcode == Opcode::Buffer) return function().gpu->is_read_only[base.immediate];
  return base.opcode == Opcode::Table;
}

/// Narrow elements move as whole registers, which keeps LLVM from splitting the access.
llvm::Type* GpuPlatform::word_type(const MemoryAccess& access) const {
  const auto bytes = static_cast<int>(moved_bytes(access));
  if (access.lanes == 1 || bit_width(access.base.type.element) >= 32) return moved_type(access);
  return bytes < 4 ? ir().getIntNTy(8 * bytes) : llvm_type(context(), {DType::U32, bytes / 4});
}

}  // namespace frit::impl
